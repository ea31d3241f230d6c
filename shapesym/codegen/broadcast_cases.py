"""Splitting unresolved broadcasts into cases, so that each can have a kernel of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from shapesym.codegen.binding import Binding
from shapesym.codegen.builder import ProgramBuilder, dims_of
from shapesym.codegen.program import If, Instruction, Return
from shapesym.codegen.python import Layout, python_source, run_source
from shapesym.codegen.shape_function import (
    Conditions,
    Items,
    read_items,
    read_statements,
    symbols_by_name,
)
from shapesym.dims import FALSE, Condition, Expr, Formula, Known
from shapesym.dims.broadcasting import broadcast_dims, can_broadcast
from shapesym.dims.nodes import Broadcast
from shapesym.dims.normal_form import is_zero
from shapesym.dims.traversal import Substitution, domain, subformulas
from shapesym.errors import InputError, LimitError, ShapeError
from shapesym.facts import Facts, Statement
from shapesym.facts.prover import entails
from shapesym.limits import MAX_CASES, THOROUGH
from shapesym.values import ShapeOrData, simplify
from shapesym.values.passes import MapFormulas, formulas_in

_LAYOUT = Layout(
    "Broadcast cases.",
    ("case", "The number of the case, and its results in the order of NAMES."),
    ("case_at", "The number of the case, and its results, given the symbols."),
    "{}",
)


@dataclass(frozen=True, slots=True)
class Case:
    """A leaf: where `conditions` hold, the results are `values`, which have no broadcast."""

    number: int
    conditions: tuple[Condition, ...]
    values: Mapping[Any, Any]


@dataclass(frozen=True, slots=True)
class Split:
    """`then if condition else otherwise`."""

    condition: Condition
    then: Tree
    otherwise: Tree


Tree: TypeAlias = Case | Split


class BroadcastCases:
    """A decision tree, its leaves in order, and the `source` of a module that walks it."""

    def __init__(self, results: Mapping[Any, Any], given: list[Statement], max_cases: int) -> None:
        self._results, self._given = results, given
        search = _Search(results, given, max_cases)
        if (tree := search.tree(results, ())) is None:
            raise ShapeError("no sizes meet the conditions and let the dims broadcast")
        self.tree: Tree = tree
        self.cases: tuple[Case, ...] = tuple(search.cases)

    @cached_property
    def source(self) -> str:
        symbols = symbols_by_name(self._results.values(), self._given)
        builder = ProgramBuilder(Binding(symbols, {}))
        builder.check(self._given, "required")
        builder.require_results(self._results)
        program = builder.program(list(self._results), [*_instructions(builder, self.tree)])
        return python_source(program, _LAYOUT)

    def __call__(self, sizes: Mapping[str, int]) -> tuple[int, tuple[Any, ...]]:
        """The number of the case that sizes fall in, and its results. Raises ValueError."""
        found: tuple[int, tuple[Any, ...]] = self._namespace["case"](sizes)
        return found

    @cached_property
    def _namespace(self) -> dict[str, Any]:
        return run_source(self.source)

    def __getstate__(self) -> dict[str, Any]:
        return {name: item for name, item in vars(self).items() if name != "_namespace"}


def broadcast_cases(
    values: Items, *, require: Conditions = (), max_cases: int = MAX_CASES
) -> BroadcastCases:
    """Split each `broadcast(a, b)` in values or dims into `a == b`, `a == 1` and `b == 1`.

    A case that `require` or the cases around it rule out is left out. Raises LimitError if more
    than `max_cases` remain.
    """
    if max_cases < 1:
        raise InputError(f"max_cases must be at least 1, not {max_cases}")
    return BroadcastCases(read_items(values), read_statements(require), max_cases)


class _Search:
    def __init__(self, results: Mapping[Any, Any], given: list[Statement], max_cases: int) -> None:
        self.cases: list[Case] = []
        self._max_cases = max_cases
        needed = (c for item in results.values() for size in _formulas(item) for c in domain(size))
        self._given = tuple(dict.fromkeys((*(s.condition for s in given), *needed)))

    def tree(self, results: Mapping[Any, Any], path: tuple[Condition, ...]) -> Tree | None:
        """The cases of the sizes that meet `path`; None if there are none."""
        if entails((*self._given, *path), FALSE, THOROUGH):
            return None
        if (open_one := next(_broadcasts(results), None)) is None:
            return self._leaf(results, path)
        a, b, *rest = open_one.args
        tests = [(is_zero(a - b), a), (is_zero(a - 1), b), (is_zero(b - 1), a)]
        if not entails((*self._given, *path), can_broadcast(a, b), THOROUGH):
            # On a side of a conditional that is not taken, where any value will do.
            tests.append((~can_broadcast(a, b), a))
        branches: list[tuple[Condition, Tree]] = []
        for test, size in tests:
            known = (*self._given, *path)
            if entails(known, ~test, THOROUGH):
                continue
            is_certain = entails(known, test, THOROUGH)
            with suppress(ArithmeticError, ShapeError):  # the results are undefined in this case
                left = _replaced(results, open_one, broadcast_dims((size, *rest)))
                if below := self.tree(left, (*path, test)):
                    branches.append((test, below))
            if is_certain:
                break
            path += (~test,)
        if not branches:
            return None
        tree = branches.pop()[1]
        for test, below in reversed(branches):
            tree = Split(test, below, tree)
        return tree

    def _leaf(self, results: Mapping[Any, Any], path: tuple[Condition, ...]) -> Case:
        if len(self.cases) == self._max_cases:
            raise LimitError(
                f"the broadcasts have more than {self._max_cases} cases:"
                " require more of the sizes, or raise max_cases"
            )
        facts = Facts()
        for condition in (*self._given, *path):
            if not any(type(part) is Broadcast for part in subformulas(condition)):
                facts.learn(condition)
        values = {name: simplify(item, facts) for name, item in results.items()}
        self.cases.append(Case(len(self.cases), path, values))
        return self.cases[-1]


def _formulas(item: Any) -> list[Any]:
    return [size for size in dims_of(item) if isinstance(size, Formula)]


def _broadcasts(results: Mapping[Any, Any]) -> Iterator[Expr]:
    """Each broadcast, the inner ones first."""
    for item in results.values():
        for formula in formulas_in(item) if isinstance(item, ShapeOrData) else [item]:
            yield from (part for part in subformulas(formula) if type(part) is Broadcast)


def _replaced(results: Mapping[Any, Any], old: Expr, new: Known) -> dict[Any, Any]:
    change = Substitution({old: new})
    each = MapFormulas(change)
    return {n: each(v) if isinstance(v, ShapeOrData) else change(v) for n, v in results.items()}


def _instructions(builder: ProgramBuilder, tree: Tree) -> Iterator[Instruction]:
    while isinstance(tree, Split):
        yield If(builder.checks.lower(tree.condition), [*_instructions(builder, tree.then)])
        tree = tree.otherwise
    yield Return([*map(builder.term, tree.values.values())], tree.number)
