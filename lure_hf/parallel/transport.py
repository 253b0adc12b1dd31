"""The bytes that pass between the caller and a worker, be it a process or a Ray task."""

import pickle
import sys
import traceback
from functools import lru_cache

from lure_hf.libraries import index_version
from lure_hf.parallel.workers import WorkersUnusableError
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.version import __version__


def pack(value: object) -> bytes:
    import cloudpickle  # Slow to import. Unlike pickle, it takes classes that a notebook defines.

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:  # A __reduce__ may raise anything.
        raise WorkersUnusableError(f"{type(error).__name__}: {error}") from error


def pack_reward(reward: Reward) -> bytes:
    return pack((_release(), _parser_limits(), pack(reward)))


def unpack_reply(reply: bytes) -> list[Measurement]:
    contents: list[Measurement] | str = pickle.loads(reply)
    if isinstance(contents, str):
        raise WorkersUnusableError(contents)
    return contents


def measure_chunk(packed_reward: bytes, packed_chunk: bytes) -> bytes:
    """What a worker runs. It replies to a failure with the traceback, which always pickles."""
    own_limits = _parser_limits()
    try:
        reward, callers_limits = _unpack_reward(packed_reward)
        _set_parser_limits(*callers_limits)
        return pack(reward.measure_batch(pickle.loads(packed_chunk)))
    except BaseException:  # The caller then measures the rows, and meets the error itself.
        return pickle.dumps(traceback.format_exc())
    finally:
        _set_parser_limits(*own_limits)


# Only the latest is kept: unpickling a class from a script or notebook alters its earlier copies.
@lru_cache(maxsize=1)
def _unpack_reward(packed_reward: bytes) -> tuple[Reward, tuple[int, int]]:
    release, limits, reward = pickle.loads(packed_reward)
    if release != _release():
        raise ImportError(f"The worker has {_release()}, but the caller has {release}.")
    return pickle.loads(reward), limits


def _release() -> str:
    python = ".".join(map(str, sys.version_info[:2]))
    return f"lure-hf {__version__} with the index {index_version()} on Python {python}"


def _parser_limits() -> tuple[int, int]:
    """Both decide what code Python's parser accepts, so they can change a score."""
    return sys.getrecursionlimit(), sys.get_int_max_str_digits()


def _set_parser_limits(recursion: int, digits: int) -> None:
    sys.setrecursionlimit(recursion)
    sys.set_int_max_str_digits(digits)
