"""Variables, casts, `if`, calls and assertions."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Region, Registry, ShapeError, Tensor, Value
from shapesym.rules import branch, truth_of

rules = Registry()
rules.add("if", branch)
rules.add("constant", lambda facts, *, value: value)


@rules.rule("alias")
def alias(facts: Facts, x: Value) -> Value:
    return x


@rules.rule("match_cast")
def match_cast(facts: Facts, x: Value, *, to: Value) -> Value:
    """The walk checks the dims of `to`, and binds its new symbols."""
    found, wanted = (item.dtype if isinstance(item, Tensor) else None for item in (x, to))
    if found and wanted and found != wanted:
        raise ShapeError(f"the dtype is {found}, not {wanted}")
    return x


@rules.rule("call")
def call(facts: Facts, *arguments: Value, body: Region) -> list[Value]:
    return body.call(*arguments)


@rules.rule("call_tir", "call_tir_with_grad", "call_dps_packed")
def call_kernel(facts: Facts, *operands: Value, ty_args: Sequence[Value]) -> Sequence[Value]:
    """The results are allocated by their types, which are therefore more than a claim."""
    return ty_args


@rules.rule("assert_op")
def assertion(facts: Facts, test: Tensor, *shown: Value) -> list[Value]:
    facts.require(truth_of(test), "the assertion fails")
    return []


@rules.rule("print")
def show(facts: Facts, *shown: Value) -> list[Value]:
    return []
