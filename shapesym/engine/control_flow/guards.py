"""Applying a rule to guarded tensors, case by case.

The rule runs once under each condition, as the branches of a conditional do, and never sees a
guard. With `x: [seq, 4] if batch == 1 else [batch, seq, 4]`:

    relu(x)              differs in rank still, so it is guarded too
    reshape(x, [-1, 4])  is [seq, 4] or [batch*seq, 4], which agree again: [batch*seq, 4]
    gemm(x, w)           cannot run at rank 3, so it requires batch == 1

This is trace partitioning (Mauborgne and Rival, 2005), with the partitions kept in the values.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, TypeAlias

from shapesym.dims import FALSE, Condition
from shapesym.dims.normal_form import conjoin, conjuncts
from shapesym.dims.traversal import is_total
from shapesym.engine.control_flow.branches import either
from shapesym.engine.graph import flattened
from shapesym.errors import InputError, ShapeError, UndefinedError
from shapesym.facts import Facts
from shapesym.limits import MAX_ALTERNATIVES
from shapesym.values import Tensor, Value, simplify
from shapesym.values.cases import of_cases, without_cases
from shapesym.values.variants import Case

Apply: TypeAlias = Callable[[list[Any]], list[Value]]


def guarded_among(operands: list[Any]) -> list[Tensor]:
    return [x for x in flattened(operands) if type(x) is Tensor and x.cases]


def apply_by_cases(facts: Facts, apply: Apply, operands: list[Any]) -> list[Value]:
    """A rule's results for all the cases of its operands. Past a limit, it gets unknown ranks."""
    guards = {tuple(test for test, _ in x.cases or ()) for x in guarded_among(operands)}
    if prod(map(len, guards)) <= MAX_ALTERNATIVES:
        try:
            return _split(facts, apply, operands)
        except InputError:  # the node may be malformed only for a rank that never occurs
            pass
    return apply(_mapped(lambda x: without_cases(x) if x.cases else x, operands))


def _split(facts: Facts, apply: Apply, operands: list[Any]) -> list[Value]:
    if not (guarded := guarded_among(operands)):
        try:
            results = apply(_mapped(lambda x: simplify(x, facts), operands))
            return [simplify(result, facts) for result in results]
        except UndefinedError as error:
            raise ShapeError(str(error)) from None
    test = _next_test(guarded[0].cases or ())

    def side(holds: bool) -> list[Value]:
        return _split(facts, apply, _mapped(partial(_given, test, holds), operands))

    return either(facts, test, partial(side, True), partial(side, False))


def _next_test(cases: Sequence[Case]) -> Condition:
    """The part of the first condition that most cases share.

    For `a and b`, `a`, `b` and the rest, that gives two levels of plain tests, where whole
    conditions would give three, each under the negations of those before it.
    """
    first, _ = cases[0]
    shared = Counter(part for test, _ in cases for part in conjuncts(test))
    return max(filter(is_total, conjuncts(first)), key=shared.__getitem__, default=first)


def _given(known: Condition, holds: bool, x: Tensor) -> Tensor:
    """A tensor's cases once a condition is known to hold, or known not to."""

    def left(test: Condition) -> Condition:
        if test is not known and known not in conjuncts(test):
            return test
        return conjoin(set(conjuncts(test)) - set(conjuncts(known))) if holds else FALSE

    return of_cases((left(test), tensor) for test, tensor in x.cases) if x.cases else x


def _mapped(change: Callable[[Tensor], Tensor], operand: Any) -> Any:
    if isinstance(operand, list):
        return [_mapped(change, item) for item in operand]
    return change(operand) if type(operand) is Tensor else operand
