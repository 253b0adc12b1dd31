"""Reads the tests that data sets hold into steps that the judge can run one by one."""

from lure_hf.sandbox.suite.reading import Suite, Test, read_suite

__all__ = ["Suite", "Test", "read_suite"]
