"""The settings that the server and the agent share, and the check for their extra."""

import os
from importlib.util import find_spec

TOKEN_VARIABLE = "LURE_HF_SERVER_TOKEN"


def server_token() -> str | None:
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None


def require_serve_extra(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ImportError(
            f'This needs {" and ".join(missing)}. Install the extra: pip install ".[serve]"'
        )
