"""Stores the results of the rewrite catalogue's library functions on its probes."""
