"""The rules of MLIR's operators, a module for each dialect or family of them."""

from __future__ import annotations

from shapesym import Registry
from shapesym.xdsl.rules import control_flow, linalg, pointwise, tensor

# The built-in rules.
RULES = Registry(pointwise.rules, control_flow.rules, linalg.rules, tensor.rules)
