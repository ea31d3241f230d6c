"""Which rule an overload such as `aten.add_.Tensor` has."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import torch

from shapesym.engine import Registry
from shapesym.engine.rules import Rule
from shapesym.facts import Facts
from shapesym.ops.pointwise import broadcast_onto
from shapesym.torch.calls import Call, UsersCall
from shapesym.torch.rules import RULES as TABLE
from shapesym.torch.tables import pointwise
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
            if rule is not None and not isinstance(rule, (Call, UsersCall)):
                rule = UsersCall(rule, _gives_list(_overload(op)))
            self._found[op] = rule or _built_in_call(op)
        return self._found[op]


@cache
def _built_in_call(op: str) -> Call | None:
    overload = _overload(op)
    function = _built_in(op, overload)
    return None if function is None else Call(function, overload)


def _find_in(registry: Registry, op: str) -> Rule | None:
    return registry.find(op) or registry.find(".".join(op.split(".")[:2]))


def _overload(op: str) -> Any:
    """None for an operator without a schema, such as `operator.add`."""
    try:
        return reduce(getattr, op.split("."), torch.ops) if op.count(".") == 2 else None
    except (AttributeError, RuntimeError):
        return None


def _gives_list(overload: Any) -> bool:
    returns = [] if overload is None else overload._schema.returns
    return len(returns) > 1 or any(isinstance(result.type, torch.ListType) for result in returns)


def _built_in(op: str, overload: Any) -> Callable[..., Any] | None:
    """A rule from the tables, or else one that follows from the schema and the tags."""
    if overload is None or not op.startswith("aten."):
        rule = TABLE.find(op)
        return rule.function if rule else None
    _, name, variant = op.split(".")
    schema, tags = overload._schema, overload.tags
    if any(argument.is_out for argument in schema.arguments):
        return None
    if rule := _find_in(TABLE, op):
        return rule.function
    if name.endswith("_copy") or torch.Tag.inplace_view in tags:
        rule = _find_in(TABLE, f"aten.{name.removesuffix('_copy').removesuffix('_')}.{variant}")
        return rule.function if rule else None
    if {str(result.type) for result in schema.returns} != {"Tensor"}:
        return None
    written = schema.returns[0].alias_info
    if written is not None and written.is_write:
        if len(schema.returns) > 1:
            return None
        return _pointwise_in_place if torch.Tag.pointwise in tags else _in_place
    return pointwise if torch.Tag.pointwise in tags else None


def _in_place(facts: Facts, x: Tensor) -> Tensor:
    return x.like(x.dtype)


def _pointwise_in_place(facts: Facts, x: Tensor, *others: Any) -> Tensor:
    return broadcast_onto(facts, x, *[other for other in others if isinstance(other, Tensor)])


RULES: Registry = Lookup(Registry())  # the built-in rules, for each overload
