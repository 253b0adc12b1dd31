"""Warehouse arithmetic: a model-written package that stands for a private library."""

# ruff: noqa: F401
from depotkit.packing import billable_weight, first_fit, fits_inside, split_quantity
from depotkit.slots import format_slot, parse_slot, pick_order, walk_distance
