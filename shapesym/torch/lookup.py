"""Which rule an overload such as `aten.add_.Tensor` has."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import torch

from shapesym.engine import Registry
from shapesym.engine.rules import Rule
from shapesym.facts import Facts
from shapesym.ops.pointwise import broadcast_onto, elementwise
from shapesym.torch.calls import Call
from shapesym.torch.rules import RULES as TABLE
from shapesym.values import Tensor


class Lookup(Registry):
    """The user's rules and then the built-in ones, each for the overload or else its operator."""

    def __init__(self, own: Registry) -> None:
        super().__init__(own, TABLE)
        self._own = own
        self._found: dict[str, Rule | None] = {}

    def find(self, op: str, version: int = 0) -> Rule | None:
        if op not in self._found:
            rule = _find_in(self._own, op)
            if rule is None and (function := _built_in(op)):
                rule = Call(function)
            self._found[op] = rule
        return self._found[op]


def _find_in(registry: Registry, op: str) -> Rule | None:
    return registry.find(op) or registry.find(".".join(op.split(".")[:2]))


def _built_in(op: str) -> Callable[..., Any] | None:
    if not op.startswith("aten."):
        rule = TABLE.find(op)
        return rule.function if rule else None
    overload: Any = reduce(getattr, op.split("."), torch.ops)
    _, name, variant = op.split(".")
    schema, tags = overload._schema, overload.tags
    if any(argument.is_out for argument in schema.arguments):
        return None
    if rule := _find_in(TABLE, op):
        return rule.function
    if name.endswith("_copy") or torch.Tag.inplace_view in tags:
        rule = _find_in(TABLE, f"aten.{name.removesuffix('_copy').removesuffix('_')}.{variant}")
        return rule.function if rule else None
    if [str(result.type) for result in schema.returns] != ["Tensor"]:
        return None
    written = schema.returns[0].alias_info
    if written is not None and written.is_write:
        return _pointwise_in_place if torch.Tag.pointwise in tags else _in_place
    return _pointwise if torch.Tag.pointwise in tags else None


def _in_place(facts: Facts, x: Tensor) -> Tensor:
    return x.like(x.dtype)


def _pointwise_in_place(facts: Facts, x: Tensor, *others: Any) -> Tensor:
    return broadcast_onto(facts, x, *[other for other in others if isinstance(other, Tensor)])


def _pointwise(facts: Facts, *arguments: Any) -> Tensor:
    """PyTorch's tag tells the shape, but not the dtype."""
    return elementwise(facts, *[x.like(None) for x in arguments if isinstance(x, Tensor)])


RULES: Registry = Lookup(Registry())  # the built-in rules, for each overload
