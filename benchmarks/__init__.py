"""Timings beside the peers: `python -m benchmarks DATA_FOLDER`."""
