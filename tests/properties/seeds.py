"""Seeds for generated tests: a fixed few in CI, or fresh ones for `FUZZ_SECONDS` seconds."""

import os
import random
import time


def generators(count):
    if "FUZZ_SECONDS" not in os.environ:
        yield from map(random.Random, range(count))
        return
    deadline, tried = time.process_time() + float(os.environ["FUZZ_SECONDS"]), 0
    while time.process_time() < deadline:
        tried += 1
        yield random.Random()
    print(f"{tried} cases")
