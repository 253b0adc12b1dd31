"""Reads the tests that data sets hold into steps that the judge can run one by one."""

from lure_hf.sandbox.suite.reading import read_suite
from lure_hf.sandbox.suite.suite import Suite, Test

__all__ = ["Suite", "Test", "read_suite"]
