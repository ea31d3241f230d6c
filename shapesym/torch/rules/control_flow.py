"""Subgraphs, and the tuples that they and other operators give."""

from __future__ import annotations

from shapesym import Dim, Facts, Region, Registry, Tensor, Value, ops
from shapesym.rules import branch, loop, scan

rules = Registry()
rules.add("identity", lambda facts, x=None: x)
rules.add(
    """higher_order.wrap_with_set_grad_enabled higher_order.wrap_with_autocast
    higher_order.invoke_subgraph""",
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


@rules.rule("higher_order.scan", "higher_order.map_impl")
def scan_first_axis(
    facts: Facts, carried: list[Tensor], scanned: list[Tensor], *, body: Region
) -> list[Value]:
    return scan(facts, *carried, *scanned, body=body, num_scan_inputs=len(scanned))


@rules.rule("higher_order.associative_scan")
def associative_scan(facts: Facts, *scanned: Tensor) -> list[Tensor]:
    return [x.like(x.dtype) for x in scanned]
