"""Thin adapters that reshape a reward for evaluate, datasets and TRL."""
