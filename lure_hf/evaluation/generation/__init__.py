"""Asks a model for answers to tasks, and saves them in a file that can be graded later."""
