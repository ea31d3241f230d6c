"""The rule of a conditional: each branch is run under its condition, and the results are joined.

For `x[:32] if n > 32 else y`, with `x: [n]` and `y: [m]`:

    then:  under n > 32, the slice's min(n, 32) is 32
    else:  under n <= 32, m
    join:  32 if n > 32 else m

If the condition is not a formula, the join is a fresh symbol between `min(32, m)` and `max(32, m)`.
A branch that cannot run is dead: its condition is required to be false. Results that differ in
rank give a guarded tensor.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from shapesym.dims import UNKNOWN, Condition, Expr, Truth, ge, maximum, minimum
from shapesym.dims.nodes import FloorDiv, Zero
from shapesym.dims.polynomial import terms_of
from shapesym.dims.traversal import is_total
from shapesym.engine.control_flow.regions import Region
from shapesym.engine.control_flow.scopes import Scope, truth_of
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.values import Tensor, Value
from shapesym.values.cases import guarded_by
from shapesym.values.lattice import Slot, choice, join_with
from shapesym.values.passes import MapFormulas

Run: TypeAlias = Callable[[], list[Value]]


def branch(
    facts: Facts, condition: Tensor, *, then_branch: Region, else_branch: Region
) -> list[Value]:
    """The results of one of two regions, which take no inputs."""
    counts = [len(region.graph.outputs) for region in (then_branch, else_branch)]
    if counts[0] != counts[1]:
        raise InputError(f"the branches have {counts[0]} and {counts[1]} results")
    test = truth_of(condition)
    live: dict[Region, list[Condition]] = {}

    def run(region: Region) -> list[Value]:
        results = region.run()
        live[region] = facts.all_required()
        return results

    results = either(facts, test, partial(run, then_branch), partial(run, else_branch))
    if len(live) == 2:
        then_branch.result.guard, else_branch.result.guard = test, ~test
        for region, required in live.items():
            region.result.requirements = required
    return results


def either(facts: Facts, test: Truth, run_then: Run, run_else: Run) -> list[Value]:
    """`run_then() if test else run_else()`."""
    if (taken := facts.decide(test)) is not None:
        return run_then() if taken else run_else()
    try:
        then = _Branch(facts, run_then, test)
    except ShapeError:
        _require_taken(facts, ~test)
        return run_else()
    try:
        otherwise = _Branch(facts, run_else, ~test)
    except ShapeError:
        return then.as_certain()
    then.scope.hoist_requirements(test)
    otherwise.scope.hoist_requirements(~test)
    combine = _Either(facts, then, otherwise)
    merged = [
        guarded_by(test, *pair) or join_with(facts, *pair, combine)
        for pair in zip(then.results, otherwise.results, strict=True)
    ]
    # Only `shape_name`, `data_name` and `cases` can still have local symbols.
    return [otherwise.scope.value_outside(then.scope.value_outside(value)) for value in merged]


def _require_taken(facts: Facts, test: Truth) -> None:
    """Require the condition of the only live branch: `n // 4 == 2` as `n >= 8` and `n <= 11`."""
    if type(test) is Zero and [type(term) for term, _ in terms_of(test.operand)[0]] == [FloorDiv]:
        test = ge(test.operand, 0) & ge(0, test.operand)
    facts.require(test)


class _Branch:
    """One side, which was run under its condition. Raises ShapeError if it cannot run."""

    def __init__(self, facts: Facts, run: Run, test: Truth) -> None:
        self._facts, self.test, self.scope = facts, test, Scope(facts)
        with self.scope.opened(test):
            results = run()
        self.scope.note_locals()
        self.results = list(map(MapFormulas(self.scope.inlined), results))

    def as_certain(self) -> list[Value]:
        """The results, when the other branch cannot run. Its symbols are then no longer local."""
        _require_taken(self._facts, self.test)
        for needed in self.scope.requirements:
            self._facts.require(self.scope.inlined(needed))
        return self.results

    def makes_equal(self, own: Any, other: Any) -> bool:
        """Whether the other branch's dim is right for this one too, as `n` is for 3 if `n == 3`."""
        if isinstance(other, Expr) and not is_total(other):
            return False
        equalities = [needed for needed in self.scope.requirements if type(needed) is Zero]
        with self._facts.scope():
            for fact in (self.test, *equalities):
                self._facts.learn(fact)
            return self._facts.equal(own, other)


class _Either:
    """Joins the branches' formulas. The same pair of sizes always gives the same fresh symbol."""

    def __init__(self, facts: Facts, then: _Branch, otherwise: _Branch) -> None:
        self._facts, self._then, self._otherwise = facts, then, otherwise
        self._found: dict[tuple[Any, Any, Slot], Any] = {}

    def __call__(self, a: Any, b: Any, slot: Slot) -> Any:
        if UNKNOWN in (a, b):
            return UNKNOWN
        if (a, b, slot) not in self._found:
            self._found[a, b, slot] = self._combine(a, b, slot)
        return self._found[a, b, slot]

    def _combine(self, a: Any, b: Any, slot: Slot) -> Any:
        facts, then, otherwise = self._facts, self._then, self._otherwise
        x, y = then.scope.outside(a), otherwise.scope.outside(b)
        if x != y and isinstance(a, (int, Expr)) and isinstance(b, (int, Expr)):
            for side, own, other in ((then, a, y), (otherwise, b, x)):
                try:
                    if side.makes_equal(own, other):
                        return other
                except ShapeError:  # that branch is dead after all, but to say less is safe
                    break
        found = choice(facts, then.test, x, y, slot)
        if found is not UNKNOWN or slot is not Slot.SIZE:
            return found
        if _is_plain(x) and _is_plain(y):
            return facts.fresh(minimum(x, y), maximum(x, y))
        return facts.fresh()


def _is_plain(size: object) -> bool:
    """Whether a size makes a bound that is cheap to reason with."""
    return isinstance(size, int) or (isinstance(size, Expr) and size.depth <= 2 and is_total(size))
