"""Reinforcement-learning environments built on the rewards."""
