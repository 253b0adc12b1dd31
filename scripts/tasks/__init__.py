"""Tools for writing and checking the reuse tasks."""
