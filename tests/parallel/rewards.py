"""Rewards that show where they ran, and that fail on cue. A row's text is its instruction."""

import os
import signal
import time
from multiprocessing.connection import Connection
from pathlib import Path

from lure_hf.parallel import measure_samples
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.jaccard import JaccardReward

ROW_SECONDS = 0.004
HAS_TWO_CORES = len(os.sched_getaffinity(0)) > 1


class Witness(Reward):
    """Scores a row by its length and names the process that measured it."""

    name = "witness"

    def __init__(self, folder=None, scale=1000):
        super().__init__({"length": 1.0})
        self.folder, self.scale, self.caller = folder, scale, os.getpid()

    def measure(self, sample):
        text = sample.turns[0].text
        time.sleep(ROW_SECONDS)
        if text == "raise":
            raise LookupError("a fault in the reward")
        if os.getpid() != self.caller:
            self.in_worker(text)
        return Measurement({"length": len(text) / self.scale}, feedback=str(os.getpid()))

    def in_worker(self, text):
        if text == "die once" and not Path(self.folder, "died").exists():
            Path(self.folder, "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        elif text == "die once while replying" and not Path(self.folder, "died").exists():
            Path(self.folder, "died").touch()
            Connection._send = send_half_and_die
        elif text == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        elif text == "raise in a worker":
            raise PermissionError("only a worker sees this")
        elif text.startswith("signal the caller "):
            os.kill(self.caller, int(text.split()[-1]))
            time.sleep(60)
            Path(self.folder, "outlived").touch()


def send_half_and_die(connection, message):
    os.write(connection.fileno(), message[: len(message) // 2])
    os.kill(os.getpid(), signal.SIGKILL)


class SlowJaccard(JaccardReward):
    """The real scores, slow enough to be sent out."""

    def measure(self, sample):
        time.sleep(ROW_SECONDS)
        measurement = super().measure(sample)
        measurement.feedback = str(os.getpid())
        return measurement


class Slowed(Witness):
    """Another reward's whole measurements, with the process that made them as a last flag."""

    def __init__(self, reward):
        super().__init__()
        self.reward = reward

    def measure(self, sample):
        time.sleep(ROW_SECONDS)
        measurement = self.reward.measure(sample)
        measurement.flags += (os.getpid(),)
        return measurement


def texts(rows):
    return ["x" * row for row in range(rows)]


def samples_of(reward, responses):
    return [reward.sample(response) for response in responses]


def run(reward, responses, workers=2):
    # pytest changes this for each test, and a changed environment would restart the workers.
    os.environ.pop("PYTEST_CURRENT_TEST", None)
    return measure_samples(reward, samples_of(reward, responses), workers)


def lengths(measurements, scale=1000):
    return [round(measurement.values["length"] * scale) for measurement in measurements]


def is_running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def workers_in(measurements):
    return {int(measurement.feedback) for measurement in measurements} - {os.getpid()}


def warm(reward):
    """Both workers' ids. The reward's next batch goes to them from its first row."""
    return workers_in(until_shared(lambda: run(reward, texts(40)), 2))


def until_shared(measure, workers=1):
    """Call `measure` until that many workers take part, as one may start late."""
    for _ in range(300):
        measurements = measure()
        if len(workers_in(measurements)) >= workers:
            return measurements
    raise AssertionError("No worker ever took part.")
