"""Starts the first process of a tree of servers: a fresh Python with none of the caller's state."""

import json
import os
import subprocess
import sys
from pathlib import Path

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host.confinement import checked_filters, why_no_landlock
from lure_hf.sandbox.host.paths import PACKAGE_FOLDER, library_folders
from lure_hf.sandbox.host.processes import Child, Environment, LostError, Server, blocking_pair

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
# The variable that tells a library where its downloaded data is, and that folder's usual name.
_DATA_FOLDERS = {
    "GENSIM_DATA_DIR": "gensim-data",
    "HF_HOME": "huggingface",
    "NLTK_DATA": "nltk_data",
    "SCIKIT_LEARN_DATA": "scikit_learn_data",
    "SEABORN_DATA": "seaborn-data",
    "TIKTOKEN_CACHE_DIR": "data-gym-cache",
}


def start_first_process(
    environment: Environment, folder: str
) -> tuple["subprocess.Popen[bytes]", Server]:
    filters = checked_filters() if environment.confined else []
    control, far_end = blocking_pair()
    settings = {
        "libraries": environment.libraries,
        "psutil_in": library_folders(()),
        "package": str(PACKAGE_FOLDER),
        "control": far_end.fileno(),
        "folder": folder,
        "filters": filters,
        "uses_views": bool(filters and why_no_landlock()),
    }
    variables = {**_ENVIRONMENT, "HOME": folder, "TMPDIR": folder}
    variables |= _data_variables(environment.libraries)
    if "LD_LIBRARY_PATH" in os.environ:  # Python itself may need it to start.
        variables["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    server = Server(control, environment)
    try:
        with far_end:
            process = subprocess.Popen(
                [sys.executable, "-SP", "-c", _BOOTSTRAP, json.dumps(settings)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=variables,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )
    except OSError as error:
        control.close()
        raise SandboxError(f"The sandbox's server could not start: {error}") from None
    assert process.stderr
    with process.stderr as complaints:
        try:
            Child(server, control).hear()
        except BaseException as error:
            process.kill()
            process.wait()
            control.close()
            if not isinstance(error, LostError):
                raise
            said = complaints.read1()[-2000:].decode(errors="replace").strip()  # type: ignore[attr-defined]
            raise LostError(f"its server did not start. {said}") from None
    return process, server


def _data_variables(folders: tuple[str, ...]) -> dict[str, str]:
    """Where libraries' data lies in these readable folders. They would look in an empty home."""
    found = {}
    for variable, name in _DATA_FOLDERS.items():
        given = filter(None, os.environ.get(variable, "").split(os.pathsep))
        places = [Path(path).expanduser().resolve() for path in given]
        places += [x if x.name == name else x / name for x in map(Path, folders)]
        readable = [str(x) for x in places if any(map(x.is_relative_to, folders)) and x.is_dir()]
        if variable == "NLTK_DATA":  # It searches a list, so a folder of any name can be on it.
            readable = [os.pathsep.join(readable + [x for x in folders if "-packages" not in x])]
        if any(readable):
            found[variable] = readable[0]
    return found
