"""Rebuilds the tables in lure_hf/libraries/data. CONTRIBUTING.md gives the command."""
