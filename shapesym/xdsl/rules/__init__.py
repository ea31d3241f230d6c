"""The rules of MLIR's operators, a module for each dialect or family of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from shapesym import Facts, Node, Registry, Tensor, Value
from shapesym.hosts import Rule
from shapesym.rules import require_shape
from shapesym.xdsl.reader import is_tracked
from shapesym.xdsl.rules import control_flow, linalg, pointwise, tensor


class TypedRules(Registry):
    """Rules whose results must also have the types that their operation declares."""

    def find(self, op: str, version: int = 0) -> Rule | None:
        rule = super().find(op, version)
        return rule and _TypedRule(rule)


class _TypedRule(Rule):
    def __init__(self, rule: Rule) -> None:
        super().__init__(rule.function, deterministic=rule.deterministic)

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        results = super().__call__(facts, node, operands, regions)
        pairs = zip(results, node.attributes["result_types"], strict=True)
        return [_as_declared(facts, *pair) for pair in pairs]


def _as_declared(facts: Facts, found: Value, declared: Value) -> Value:
    if not isinstance(found, Tensor) or not isinstance(declared, Tensor):
        return declared
    shape = found.shape
    if declared.shape is not None:
        shape = require_shape(facts, found, declared.shape, "the result")
    if found.dtype == declared.dtype and is_tracked(found.dtype) and shape == found.shape:
        return found
    return Tensor(shape, declared.dtype)


# The built-in rules.
RULES = TypedRules(pointwise.rules, control_flow.rules, linalg.rules, tensor.rules)
