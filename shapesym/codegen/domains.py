"""Where a formula has a value."""

from __future__ import annotations

from itertools import combinations

from shapesym.caching import cached
from shapesym.dims import TRUE, Condition, Known, nodes
from shapesym.dims.logic import conjoin, disjoin, is_zero
from shapesym.dims.traversal import is_total


@cached
def domain(formula: Known | Condition) -> tuple[Condition, ...]:
    """The conditions under which a formula has a value. Each has one where those before hold."""
    if isinstance(formula, int) or is_total(formula):
        return ()
    kind, args = type(formula), formula.args
    inner = [condition for arg in args for condition in domain(arg)]
    if kind is nodes.Select:
        test, then, otherwise = args
        found = [*domain(test), ~test | conjoin(domain(then)), test | conjoin(domain(otherwise))]
    elif kind is nodes.And or kind is nodes.Or:
        settled = [conjoin((*domain(part), part if kind is nodes.Or else ~part)) for part in args]
        found = [disjoin((conjoin(inner), *settled))]
    elif kind is nodes.Broadcast:
        found = [*inner, *(fit(a, b) for a, b in combinations(args, 2))]
    elif kind is nodes.FloorDiv or kind is nodes.Mod:
        found = [*inner, ~is_zero(args[1])]
    else:
        found = inner
    return tuple(dict.fromkeys(condition for condition in found if condition is not TRUE))


def fit(a: Known, b: Known) -> Condition:
    """The condition that two dims broadcast."""
    return disjoin(map(is_zero, (a - b, a - 1, b - 1)))
