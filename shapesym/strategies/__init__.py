"""Hypothesis strategies for formulas, facts and values, and checks for your own shape logic.

Importing this module registers the strategies with `st.from_type`.
"""

from shapesym.errors import import_extra

import_extra("hypothesis", "strategies")

from shapesym.strategies.checks import SimplifierReport, check_rule, check_simplifier
from shapesym.strategies.facts import bindings, satisfiable_facts
from shapesym.strategies.formulas import condition_texts, conditions, dim_texts, dims
from shapesym.strategies.targets import Target
from shapesym.strategies.variants import (
    broadcastable_shapes,
    nulls,
    shapes,
    tensor_arrays,
    tensor_lists,
    tensors,
    values,
)

__all__ = [
    "SimplifierReport", "Target", "bindings", "broadcastable_shapes", "check_rule",
    "check_simplifier", "condition_texts", "conditions", "dim_texts", "dims", "nulls",
    "satisfiable_facts", "shapes", "tensor_arrays", "tensor_lists", "tensors", "values",
]  # fmt: skip
