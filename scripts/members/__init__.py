"""Builds the table of members in lure_hf/libraries/data/members."""
