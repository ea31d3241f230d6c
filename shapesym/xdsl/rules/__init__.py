"""The rules of MLIR's operators, a module for each dialect or family of them."""

from shapesym.engine import Registry
from shapesym.xdsl.rules import control_flow, linalg, pointwise, tensor

RULES = Registry(pointwise.rules, control_flow.rules, linalg.rules, tensor.rules)
