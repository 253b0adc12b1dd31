"""A local Ray that can reach nothing but itself.

By default Ray finds its address through a public one and asks cloud metadata services who it is.
`run_sealed` turns both off, and runs a command where only loopback exists. That command, and
nothing else, may call `start_ray`. Whatever it starts ends with it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

UNSHARE = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_WHERE_RAY_READS_THEM = {
    "_private/ray_constants.py": "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER",
    "_common/usage/usage_constants.py": "RAY_USAGE_STATS_ENABLED",
    "dashboard/modules/usage_stats/usage_stats_head.py": "~/ray_bootstrap_config.yaml",
}
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def why_unavailable():
    from importlib.util import find_spec

    if (spec := find_spec("ray")) is None:
        return "Ray is not installed."
    for name, switch in _WHERE_RAY_READS_THEM.items():
        source = Path(spec.origin).parent / name
        if not source.exists() or switch not in source.read_text():
            return (
                f"This Ray does not read {switch} in {name}, so it might probe outside addresses."
            )
    try:
        subprocess.run([*UNSHARE, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        return "No network namespace can be made here, so Ray cannot be held to loopback."
    return None


def run_sealed(command, folder, timeout):
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]
    environment = SETTINGS | {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "OMP_NUM_THREADS": "1",
        "HF_HUB_OFFLINE": "1",
    }
    return subprocess.run(
        [*UNSHARE, *command],
        cwd=folder,
        env=environment,
        timeout=timeout,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def start_ray(cpus=2):
    sealed = (
        [name for _, name in socket.if_nameindex()] == ["lo"]
        and SETTINGS.items() <= os.environ.items()
        and (Path.home() / "ray_bootstrap_config.yaml").exists()
    )
    if not sealed:
        raise RuntimeError("Ray may be started only under run_sealed.")
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    socket.sethostname("localhost")  # So that looking it up asks no name server.
    import ray

    ray.init(
        address="local",
        include_dashboard=False,
        num_cpus=cpus,
        num_gpus=0,
        resources={"TPU": 0},  # On finding one, Ray would ask the metadata service about it.
        object_store_memory=200 * 2**20,
        _temp_dir=f"/proc/{os.getpid()}/cwd/ray",  # A socket's path must be short.
    )
    return ray
