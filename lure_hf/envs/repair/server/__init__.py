"""The environment over HTTP and OpenEnv's WebSocket: `uvicorn lure_hf.envs.repair.server:app`."""

from lure_hf.envs.repair.server.application import create_app

__all__ = ["app", "create_app"]

app = create_app()
