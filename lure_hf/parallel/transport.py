"""The bytes that pass between the caller and a worker, be it a process or a Ray task."""

import pickle
import sys
import traceback
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from time import perf_counter
from typing import Any

from lure_hf.libraries import index_version
from lure_hf.parallel.workers import WorkersUnusableError
from lure_hf.parsing.messages import Turn
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.sample import Sample
from lure_hf.version import __version__

# Tuples pickle several times as fast as objects do.
_measurement_as_tuple = attrgetter(*(field.name for field in fields(Measurement)))
_OTHER_SLOTS = tuple(slot for slot in Sample.__slots__ if slot != "turns")
_other_slots_as_tuple = attrgetter(*_OTHER_SLOTS)


def pack_reward(reward: Reward) -> bytes:
    return _dumps((_release(), _parser_limits(), _dumps(reward)))


def pack_chunk(samples: Sequence[Sample]) -> bytes:
    return _dumps(list(map(_flatten, samples)))


def unpack_reply(reply: bytes) -> tuple[list[Measurement], float]:
    """The chunk's measurements, and the seconds that they took."""
    contents = pickle.loads(reply)
    if isinstance(contents, str):
        raise WorkersUnusableError(contents)
    rows, seconds = contents
    return list(starmap(Measurement, rows)), seconds


def measure_chunk(packed_reward: bytes, packed_chunk: bytes) -> bytes:
    """What a worker runs. It replies to a failure with the traceback, which always pickles."""
    own_limits = _parser_limits()
    try:
        reward, callers_limits = _unpack_reward(packed_reward)
        _set_parser_limits(*callers_limits)
        samples = list(map(_unflatten, pickle.loads(packed_chunk)))
        started = perf_counter()
        measurements = reward.measure_batch(samples)
        seconds = perf_counter() - started
        return _dumps((list(map(_measurement_as_tuple, measurements)), seconds))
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


def _flatten(sample: Sample) -> Any:
    if type(sample) is not Sample:  # A subclass may hold more.
        return sample
    return [tuple(turn) for turn in sample.turns], _other_slots_as_tuple(sample)


def _unflatten(flat: Any) -> Sample:
    if isinstance(flat, Sample):
        return flat
    sample = Sample.__new__(Sample)
    sample.turns = tuple(map(Turn._make, flat[0]))
    for slot, value in zip(_OTHER_SLOTS, flat[1], strict=True):
        setattr(sample, slot, value)
    return sample


def _dumps(value: object) -> bytes:
    import cloudpickle  # Slow to import. Unlike pickle, it takes classes that a notebook defines.

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:  # A __reduce__ may raise anything.
        raise WorkersUnusableError(f"{type(error).__name__}: {error}") from error


def _release() -> str:
    python = ".".join(map(str, sys.version_info[:2]))
    return f"lure-hf {__version__} with the index {index_version()} on Python {python}"


def _parser_limits() -> tuple[int, int]:
    """Both decide what code Python's parser accepts, so they can change a score."""
    return sys.getrecursionlimit(), sys.get_int_max_str_digits()


def _set_parser_limits(recursion: int, digits: int) -> None:
    sys.setrecursionlimit(recursion)
    sys.set_int_max_str_digits(digits)
