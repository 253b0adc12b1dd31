from tests.generation.conftest import cli, command, server  # noqa: F401
