"""The rules of MLIR's operators, a module for each group of dialects."""

from shapesym.engine import Registry
from shapesym.xdsl.rules import arith, control_flow, linalg, tensor

RULES = Registry(arith.rules, control_flow.rules, linalg.rules, tensor.rules)
