"""Grades tables of answers, and asks a model for them. The commands only parse and print."""
