"""Adds a reward's measurements to a dataset as columns."""
