"""The bytes that pass between the caller and a worker, be it a process or a Ray task."""

import pickle
import sys
import traceback
from collections.abc import Callable
from dataclasses import fields
from itertools import starmap
from operator import attrgetter
from time import perf_counter
from typing import Any

import cloudpickle

from lure_hf.libraries import index_version
from lure_hf.parallel.job import Chunk, Job
from lure_hf.parsing.messages import Turn
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.sample import Sample
from lure_hf.version import __version__

# Tuples pickle several times as fast as objects do.
_measurement_as_tuple = attrgetter(*(field.name for field in fields(Measurement)))
_OTHER_SLOTS = tuple(slot for slot in Sample.__slots__ if slot != "turns")
_other_slots_as_tuple = attrgetter(*_OTHER_SLOTS)


def pack_reward(job: Job) -> bytes | None:
    """The reward as it is now, or None if it cannot travel. cloudpickle takes a notebook's too."""
    limits = sys.getrecursionlimit(), sys.get_int_max_str_digits()
    return _pack(job, None, lambda: (_edition(), limits, cloudpickle.dumps(job.reward)))


def pack_chunk(job: Job, chunk: Chunk) -> bytes | None:
    """The chunk's samples, or None if they cannot travel and have been measured here."""
    return _pack(job, chunk, lambda: list(map(_flatten, job.rows(chunk))))


def accept_reply(job: Job, chunk: Chunk, reply: bytes) -> None:
    answer = pickle.loads(reply)
    if isinstance(answer, str):
        job.take_back(answer, chunk)
    else:
        job.settle(chunk, list(starmap(Measurement, answer[0])), answer[1])


class Station:
    """The worker's end. It holds one reward, and answers a failure with its traceback."""

    def __init__(self) -> None:
        self._packed = b""
        self._reward: Reward | str = "No reward was sent."
        self._limits = sys.getrecursionlimit(), sys.get_int_max_str_digits()

    def load(self, packed_reward: bytes) -> None:
        # Only the latest is kept: loading a class that came by value alters its earlier copies.
        if packed_reward == self._packed:
            return
        try:
            edition, self._limits, reward = pickle.loads(packed_reward)
            if edition != _edition():
                raise ImportError(f"The worker has {_edition()}, but the caller has {edition}.")
            self._reward = pickle.loads(reward)
        except Exception:
            self._reward = traceback.format_exc()
        self._packed = packed_reward

    def measure(self, packed_chunk: bytes) -> bytes:
        if isinstance(self._reward, str):
            return pickle.dumps(self._reward)
        own_limits = _set_limits(*self._limits)
        try:
            samples = list(map(_unflatten, pickle.loads(packed_chunk)))
            started = perf_counter()
            measurements = self._reward.measure_batch(samples)
            seconds = perf_counter() - started
            return _dumps((list(map(_measurement_as_tuple, measurements)), seconds))
        except Exception:
            return pickle.dumps(traceback.format_exc())
        finally:
            _set_limits(*own_limits)


def _pack(job: Job, chunk: Chunk | None, contents: Callable[[], object]) -> bytes | None:
    try:
        return _dumps(contents())
    except Exception as error:  # A __reduce__ may raise anything.
        cause = f"{type(error).__name__}: {error}"
    job.take_back(cause, chunk)
    return None


def _flatten(sample: Sample) -> Any:
    if type(sample) is not Sample:
        return sample
    return [turn[:] for turn in sample.turns], _other_slots_as_tuple(sample)


def _unflatten(flat: Any) -> Sample:
    if isinstance(flat, Sample):
        return flat
    sample = Sample.__new__(Sample)
    sample.turns = tuple(map(Turn._make, flat[0]))
    for slot, value in zip(_OTHER_SLOTS, flat[1], strict=True):
        setattr(sample, slot, value)
    return sample


def _dumps(value: object) -> bytes:
    packed: bytes = cloudpickle.dumps(value)
    return packed


def _edition() -> str:
    python = ".".join(map(str, sys.version_info[:2]))
    return f"lure-hf {__version__} with the index {index_version()} on Python {python}"


def _set_limits(recursion: int, digits: int) -> tuple[int, int]:
    """Both decide what Python's parser accepts. Returns the limits that held before."""
    before = sys.getrecursionlimit(), sys.get_int_max_str_digits()
    sys.setrecursionlimit(recursion)
    sys.set_int_max_str_digits(digits)
    return before
