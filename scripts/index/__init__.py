"""Rebuilds the tables in lure_hf/libraries/data. docs/library-index.md gives the command."""
