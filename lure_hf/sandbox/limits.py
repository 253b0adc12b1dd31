"""How much a submission may use."""

import math
from dataclasses import dataclass
from numbers import Real

MAX_THREADS = 64
MAX_FILES = 4096
MAX_OPEN_FILES = 256
MAX_OUTPUT_BYTES = 1 << 20
MAX_RESTARTS = 20
# All the tests together may take this many times the limits of one.
TOTAL_FACTOR = 3
# Once a test has run out of time, each later one gets this share of the limits.
SHARE_AFTER_TIMEOUT = 0.1


@dataclass(frozen=True)
class Limits:
    """The limits that can be changed.

    Attributes:
        cpu_seconds: CPU time for loading the code, and again for each test.
        wall_seconds: The same for time spent working or asleep. Waiting for a core is not counted.
        memory_mb: Memory beyond what Python and the preloaded libraries take.
        disk_mb: What may be written to the scratch folder.
    """

    cpu_seconds: float = 5.0
    wall_seconds: float = 10.0
    memory_mb: float = 1024
    disk_mb: float = 64

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_mb * (1 << 20))

    @property
    def disk_bytes(self) -> int:
        return int(self.disk_mb * (1 << 20))

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not isinstance(value, Real):
                raise TypeError(f"{name} must be a number, not {value!r}.")
            if not (math.isfinite(value) and 0 < float(value) < 1e9):
                raise ValueError(f"{name} is {value}. Give a number above 0 and below a billion.")
