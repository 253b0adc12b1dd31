"""Starts the first process of a tree of servers: a fresh Python with none of the caller's state."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host.library_data import data_variables
from lure_hf.sandbox.host.paths import PACKAGE_FOLDER, library_folders
from lure_hf.sandbox.host.processes import PATIENCE_SECONDS, LostError, Server, blocking_pair
from lure_hf.sandbox.wire.channel import Channel

# Empty modules stand in for our two packages, whose __init__ would import all the rewards.
_BOOTSTRAP = """\
import json, sys, types
settings = json.loads(sys.argv[-1])
sys.path += settings["libraries"]
for name, folder in ("lure_hf", ""), ("lure_hf.sandbox", "/sandbox"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [settings["package"] + folder]
from lure_hf.sandbox.guest.server import main
main()
"""
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONINTMAXSTRDIGITS": "0",
    "MPLBACKEND": "Agg",
    "JOBLIB_MULTIPROCESSING": "0",
    "CUDA_VISIBLE_DEVICES": "",
    # Libraries reserve threads and memory for each core, which would count against the limits.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class Environment(NamedTuple):
    """The settings that all the servers of one tree share."""

    confined: bool
    libraries: tuple[str, ...]


def start_first_process(
    environment: Environment, folder: str, filters: list[str] | None
) -> tuple["subprocess.Popen[bytes]", Server]:
    control, far_end = blocking_pair()
    settings = {
        "libraries": environment.libraries,
        "psutil_in": library_folders(()),
        "package": str(PACKAGE_FOLDER),
        "control": far_end.fileno(),
        "folder": folder,
        "filters": filters,
    }
    variables = {**_ENVIRONMENT, "HOME": folder, "TMPDIR": folder}
    variables |= data_variables(environment.libraries)
    if "LD_LIBRARY_PATH" in os.environ:  # Python itself may need it to start.
        variables["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    with ExitStack() as on_failure, tempfile.TemporaryFile(dir=folder) as complaints:
        on_failure.enter_context(control)
        try:
            with far_end:
                process = subprocess.Popen(
                    [sys.executable, "-SP", "-c", _BOOTSTRAP, json.dumps(settings)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=complaints,
                    cwd=folder,
                    env=variables,
                    pass_fds=[far_end.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            raise SandboxError(f"The sandbox's server could not start: {error}") from None
        on_failure.callback(process.wait)
        on_failure.callback(process.kill)
        control.settimeout(PATIENCE_SECONDS)
        try:
            Channel(control).receive()
        except (EOFError, TimeoutError):
            complaints.seek(0)
            said = complaints.read()[-2000:].decode(errors="replace").strip()
            raise LostError(f"its server did not start. {said}") from None
        on_failure.pop_all()
    return process, Server(control, environment.confined, None)
