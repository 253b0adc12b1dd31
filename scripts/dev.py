"""Sets up `.venv` in the clone, then runs the sample, the tests or the linters in it."""

import argparse
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")

# The "test" task confines code as this machine allows. These are the other ways.
OTHER_MACHINES = (
    ["--without=landlock"],
    ["--without=landlock", "--without=pidfd", "--ordinary-user"],
    ["--ordinary-user"],
)
SANDBOX_TESTS = [str(PROGRAMS / "pytest"), "-n2", "-pno:cacheprovider", "-k", "not first_use"] + [
    f"tests/sandbox/test_{name}.py" for name in ("guards", "cheats", "processes", "preloading")
]

TASKS = {
    "demo": [["lure-hf", "score", "--sample"]],
    "test": [["pytest", "--numprocesses=2", "--dist=loadfile"]],
    "sandbox": [["python", "scripts/other_machine.py", *x, *SANDBOX_TESTS] for x in OTHER_MACHINES],
    "compat": [["python", "scripts/compat.py"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["lint-imports"], ["mypy"]],
}


def run(program: str, *arguments: str) -> None:
    # Test processes that each start a thread for every core only get in each other's way.
    variables = {"OMP_NUM_THREADS": "1", **os.environ}
    if status := subprocess.call([str(PROGRAMS / program), *arguments], cwd=ROOT, env=variables):
        sys.exit(status)


def install(target: str) -> None:
    """Install the project, unless that was done for this very `pyproject.toml`."""
    digest = hashlib.sha256(target.encode() + (ROOT / "pyproject.toml").read_bytes())
    done = ENVIRONMENT / f"installed-{digest.hexdigest()[:16]}"
    if done.exists():
        return
    print(f"Installing {target} into {ENVIRONMENT} ...", file=sys.stderr, flush=True)
    if not (ENVIRONMENT / "pyvenv.cfg").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", target)
    done.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the task's last command")
    chosen = parser.parse_args()
    if sys.version_info < (3, 11):  # noqa: UP036 - This runs before pip can check.
        sys.exit("lure-hf needs Python 3.11 or newer.")
    install("." if chosen.task == "demo" else ".[dev]")
    *first, last = TASKS[chosen.task]
    for command in [*first, last + chosen.arguments]:
        run(*command)


if __name__ == "__main__":
    main()
