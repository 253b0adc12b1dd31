"""Runs tests on the oldest supported releases, and on libraries that are slow to install.

Each set of packages goes in a folder of its own, which stands before this Python's packages on the
path. They are installed without their dependencies, so that all share one copy of PyTorch.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_TRANSFORMERS_4 = "transformers==4.56.2 huggingface-hub==0.36.2 tokenizers==0.22.2"
_RELEASES = "tests/integrations/trl/test_releases.py"
_CONTRACT = "tests/test_contract.py"
_EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
_TASK_FLOORS = " ".join(name.replace(">=", "==") for name in _EXTRAS["tasks"] if ">=" in name)

# For each name, the packages and then pytest's arguments, or Python's if they start with -m.
CHECKS = {
    "plain-floor": (
        "cloudpickle==3.0.0 datasets==4.0.0 evaluate==0.4.6 huggingface-hub==0.36.2 jinja2==3.1.0 "
        "numpy==1.26.0 packaging==23.0 pandas==2.0.0 psutil==5.9.4 pyarrow==19.0.0 "
        "pycodestyle==2.12.0 pydantic==2.7.0 pydantic-core==2.18.1 radon==6.0.1 rich==13.0.0 "
        "scipy==1.11.1 click==8.2.0",
        "tests/cli/test_score.py tests/integrations/datasets/test_annotator.py "
        "tests/integrations/evaluate/test_metric.py",
    ),
    "trl-floor": (f"trl==0.22.2 datasets==4.0.0 {_TRANSFORMERS_4}", _RELEASES),
    "trl-0.27": (f"trl==0.27.0 datasets==4.0.0 {_TRANSFORMERS_4}", _RELEASES),
    "trl-0.29": ("trl==0.29.1", _RELEASES),
    "trl-1.7": ("trl==1.7.1", _RELEASES),
    "episodes-floor": (
        "trl==1.8.0 kernels<0.13 huggingface-hub==1.33.0 tokenizers==0.22.2 transformers==5.2.0",
        "tests/envs/repair/test_training.py",
    ),
    "tasks-floor": (
        # The others are releases that work with the oldest numpy.
        f"{_TASK_FLOORS} numpy==1.26.0 contourpy==1.3.1 pyarrow==19.0.0 tifffile==2024.12.12",
        "-m scripts.tasks check",
    ),
    "ray-floor": ("ray==2.55.0", "tests/parallel/test_ray.py"),
    "inspect": (
        "agent-client-protocol==1.2.0 aiobotocore==3.11.0 aioitertools==0.13.0 boto3==1.44.23 "
        "botocore==1.44.23 fsspec==2026.6.0 ijson==3.6.0 inspect-ai==0.3.299 jsonlines==4.0.0 "
        "jsonpath-ng==1.18.0 linkify-it-py==3.0.0 mdit-py-plugins==0.8.0 pathlib-abc==0.5.2 "
        "s3fs==2026.6.0 s3transfer==0.19.5 shortuuid==1.0.13 tenacity==9.2.1 textual==8.2.8 "
        "tiktoken==0.14.0 universal-pathlib==0.3.11 zipfile-zstd==0.0.4 zstandard==0.26.0",
        f"tests/harnesses/test_inspect.py {_CONTRACT} -k inspect",
    ),
    "verl": (
        "antlr4-python3-runtime==4.9.3 codetiming==1.4.0 hydra-core==1.3.8 omegaconf==2.4.0 "
        "orjson==3.13.0 pylatexenc==2.11 pyvers==0.2.3 tensordict==0.10.0 torchdata==0.11.0 "
        "verl==0.9.1",
        f"tests/harnesses {_CONTRACT} -k verl",
    ),
}


def installed(packages: str, parent: Path) -> Path:
    """The folder that holds these packages. It is filled on the first run."""
    # The sandbox imports only from folders with this name.
    folder = parent / hashlib.sha256(packages.encode()).hexdigest()[:16] / "site-packages"
    if not (folder / "installed").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--upgrade", "--target", folder, *packages.split()], check=True)
        (folder / "installed").touch()
    return folder


def passes(name: str, parent: Path) -> bool:
    print(f"== {name}", flush=True)
    packages, tests = CHECKS[name]
    variables = {
        "PYTHONPATH": os.pathsep.join([str(installed(packages, parent)), str(ROOT)]),
        "HF_HUB_OFFLINE": "1",
        # A hidden newer release may register a pytest plugin that the older one does not have.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    pytest = [] if tests.startswith("-m ") else ["-m", "pytest", "-q", "-rfEs", "--tb=short"]
    command = [sys.executable, *pytest, *tests.split()]
    return subprocess.call(command, cwd=ROOT, env=os.environ | variables) == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"all by default: {', '.join(CHECKS)}")
    parser.add_argument("--folder", type=Path, default=Path(sys.prefix) / "compat")
    chosen = parser.parse_args()
    if unknown := [name for name in chosen.names if name not in CHECKS]:
        parser.error(f"Unknown check {unknown[0]!r}. Known: {', '.join(CHECKS)}.")
    folder = chosen.folder.resolve()
    if failed := [name for name in chosen.names or CHECKS if not passes(name, folder)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
