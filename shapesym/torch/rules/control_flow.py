"""Subgraphs, and the tuples that they and other operators give."""

from __future__ import annotations

from shapesym.dims import Dim
from shapesym.engine import Registry
from shapesym.engine.control_flow.branches import branch
from shapesym.engine.control_flow.loops import loop
from shapesym.engine.walk import Region
from shapesym.facts import Facts
from shapesym.ops import sequences
from shapesym.values import Tensor, Value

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
    return sequences.element_at(facts, sequences.sequence(source), index)


@rules.rule("higher_order.cond")
def cond(facts: Facts, test: Tensor, *, then_branch: Region, else_branch: Region) -> list[Value]:
    return branch(facts, test, then_branch=then_branch, else_branch=else_branch)


@rules.rule("higher_order.while_loop")
def while_loop(facts: Facts, enters: Tensor, *carried: Value, body: Region) -> list[Value]:
    return loop(facts, None, enters, *carried, body=body)
