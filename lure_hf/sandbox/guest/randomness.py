"""Makes random numbers repeat, so that the same code and tests get the same score each time."""

import os
import random
import sys
from typing import Any

TESTS_SEED, SUBMISSION_SEED = 0, 1

_seed = random.Random.seed
_entropy = random.Random(0)  # It takes the place of the operating system's.


def replace_entropy() -> None:
    """Call in a server before it imports any library, which may keep `os.urandom` for itself.

    numpy's unseeded generators, `secrets`, `uuid4` and `SystemRandom` all draw on that function.
    """

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        _seed(self, _entropy.getrandbits(128) if a is None else a, version)

    def urandom(size: int, flags: int = 0) -> bytes:
        return _entropy.getrandbits(8 * size).to_bytes(size)

    vars(os).update(urandom=urandom, getrandom=urandom)
    random.Random.seed = seed  # type: ignore[method-assign]
    vars(random).update(_urandom=urandom, seed=vars(random)["_inst"].seed)


def seed_entropy(seed: str) -> None:
    _seed(_entropy, seed)


def seed_generators(seed: int) -> None:
    _seed(_entropy, seed + (1 << 32))  # Its numbers must differ from the global generator's.
    random.seed(seed)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(seed)
    if torch_generator := getattr(sys.modules.get("torch"), "default_generator", None):
        torch_generator.manual_seed(seed)
