"""Subgraphs, and the tuples that they and other operators give."""

from __future__ import annotations

from shapesym import Dim, Facts, Region, Registry, Tensor, Value, ops
from shapesym.rules import branch, loop

rules = Registry()
rules.add("identity", lambda facts, x=None: x)
rules.add(
    "higher_order.wrap_with_set_grad_enabled higher_order.wrap_with_autocast",
    lambda facts, *results: results,
)


@rules.rule("getitem")
def item(facts: Facts, source: Value, index: Dim) -> Tensor:
    if isinstance(source, Tensor):  # the result of an operator without a rule
        return Tensor(None)
    return ops.array_at(facts, source, index)


@rules.rule("higher_order.cond")
def cond(facts: Facts, test: Tensor, *, then_branch: Region, else_branch: Region) -> list[Value]:
    return branch(facts, test, then_branch=then_branch, else_branch=else_branch)


@rules.rule("higher_order.while_loop")
def while_loop(facts: Facts, enters: Tensor, *carried: Value, body: Region) -> list[Value]:
    return loop(facts, None, enters, *carried, body=body)
