"""Formulas as steps of one operation each, so that what they share is computed once.

Every step is defined at all sizes, so it may be computed before the condition that guards it:
a divisor that may be 0 is replaced by 1, and a broadcast does not look whether its operands fit.
The result is the formula's value wherever that is defined.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

from shapesym.dims import FALSE, TRUE, Condition, Formula, Known, Symbol, ne, nodes
from shapesym.dims.factoring import proper_factors
from shapesym.dims.floats import Float
from shapesym.dims.polynomial import from_sorted_terms, terms_of
from shapesym.dims.traversal import is_total

_FOLDED: dict[type, str] = {
    nodes.Product: "*",
    nodes.Min: "min",
    nodes.Max: "max",
    nodes.And: "and",
    nodes.Or: "or",
}
_RELATIONS: dict[type, str] = {nodes.NonNegative: ">=", nodes.Zero: "==", nodes.NonZero: "!="}
_COMMUTATIVE = frozenset(("+", "==", "!=", *_FOLDED.values()))
# Steps on doubles, as IEEE 754 defines them. `select` takes doubles too. A result that is infinite
# or subnormal may be given as NaN. No two steps may be contracted into a fused multiply-add.
FLOAT_STEPS = {
    "literal": "its one operand, a Python float",
    "float": "an integer, or an element of a float input, as a double",
    "f+": "the sum",
    "f-": "the difference",
    "f*": "the product",
    "f/": "the quotient",
    "fmin": "the lesser, or NaN if either is",
    "fmax": "the greater, or NaN if either is",
    "sqrt": "the square root",
    "floor": "the double rounded down",
    "round": "the nearest whole double, ties to even",
    "float32": "the nearest float32, as a double",
    "int": "the integer toward zero, or None if the magnitude is not below 2**62",
}
_UNROUNDED = {"where": "select", "min": "fmin", "max": "fmax", "floor": "floor", "round": "round"}
_MAX_CHAIN = 8
_MAX_FACTORED_TERMS = 64


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One operation on integers or bools, which is defined for all operands that it can get.

    `op` is one of Python's `+ - * // % >= == != and or min max`, with two operands; or `select`,
    which is `a if test else b` of `test, a, b`; or `nonzero`, which is `a or 1`.
    `source` is the formula that a division comes from, for a look at the signs of its operands.

    Only the definition of a size that passes through floats has the steps of `FLOAT_STEPS`.
    """

    op: str
    args: tuple[Term, ...]
    symbols: frozenset[Symbol]
    source: Formula | None = None


Term: TypeAlias = Step | Symbol | int | float | None


def symbols_of(term: Term) -> frozenset[Symbol]:
    return frozenset() if term is None or isinstance(term, (int, float)) else term.symbols


def steps_in(term: Term, done: Container[Any] = ()) -> Iterator[Step]:
    """The steps of a term that are not yet `done`, each once and after its operands."""
    seen: set[Step] = set()
    pending: list[tuple[Term, bool]] = [(term, False)]
    while pending:
        step, is_ready = pending.pop()
        if not isinstance(step, Step):
            continue
        if is_ready:
            yield step
        elif step not in seen and step not in done:
            seen.add(step)
            pending += [(step, True), *((arg, False) for arg in reversed(step.args))]


class Lowering:
    """Turns formulas into steps. `proves` judges whether a divisor can be 0."""

    def __init__(self, proves: Callable[[Condition], bool] = lambda claim: claim is TRUE) -> None:
        self._proves = proves
        self._steps: dict[Hashable, Step] = {}
        self._terms: dict[Formula, Term] = {TRUE: True, FALSE: False}

    def __call__(self, formula: Known | Condition) -> Term:
        if isinstance(formula, int):
            return formula
        if formula not in self._terms:
            self._terms[formula] = self._lower(formula)
        return self._terms[formula]

    def alias(self, formula: Formula, symbol: Symbol) -> None:
        """Let a symbol stand for a formula whose value is at hand."""
        self._terms.setdefault(formula, symbol)

    def step(self, op: str, *args: Term, source: Formula | None = None) -> Step:
        """The one step that applies an operator to these terms."""
        key = op, frozenset(args) if op in _COMMUTATIVE else args
        if key not in self._steps:
            self._steps[key] = Step(op, args, frozenset().union(*map(symbols_of, args)), source)
        return self._steps[key]

    def truncated(self, number: Float) -> Step:
        """The integer part of a `float32` or `float64`, or None where it has none.

        An operation in float32 is that in float64, rounded again: with over twice the bits, the
        first rounding never changes the second (Figueroa, "When is double rounding innocuous?").
        """
        return self.step("int", self._float(number))

    def _float(self, number: Any) -> Term:
        step = self.step
        if isinstance(number, Fraction):
            return step("literal", float(number))
        if not isinstance(number, Float):
            return self(number) if isinstance(number, Condition) else step("float", self(number))
        op, operands = number.op, [self._float(arg) for arg in number.args]
        x, zero = operands[0], step("literal", 0.0)
        if op in _UNROUNDED:
            return step(_UNROUNDED[op], *operands)
        if op == "neg":
            return step("f-", zero, x)
        if op == "ceil":
            return step("f-", zero, step("floor", step("f-", zero, x)))
        if op not in ("cast", "input"):
            x = step(op if op == "sqrt" else f"f{op}", *operands)
        return step("float32", x) if number.dtype == "float32" else x

    def _lower(self, formula: Formula) -> Term:
        kind = type(formula)
        if isinstance(formula, Symbol):
            return formula
        if isinstance(formula, nodes.Sum):
            return self._sum(formula)
        if isinstance(formula, nodes.Comparison):
            added, taken, constant = _sides(formula.operand)
            left, right = (added, taken - constant) if added != 0 else (constant, taken)
            return self.step(_RELATIONS[kind], self(left), self(right))
        operands = [self(arg) for arg in formula.args]
        if kind in _FOLDED:
            return self._fold(_FOLDED[kind], operands)
        if kind is nodes.Select:
            return self.step("select", *operands)
        if kind is nodes.Broadcast:
            return reduce(lambda a, b: self.step("select", self.step("==", a, 1), b, a), operands)
        dividend, divisor = operands
        assert isinstance(formula, nodes.Division)
        if not self._is_never_zero(formula.divisor):
            divisor = self.step("nonzero", divisor)
        return self.step("//" if kind is nodes.FloorDiv else "%", dividend, divisor, source=formula)

    def _is_never_zero(self, divisor: Known) -> bool:
        claim = ne(divisor, 0)
        return is_total(divisor) and isinstance(claim, Condition) and self._proves(claim)

    def _sum(self, formula: nodes.Sum) -> Term:
        if 1 < len(formula.terms) <= _MAX_FACTORED_TERMS and (factors := proper_factors(formula)):
            common, *sums = factors
            return self._fold("*", [self(f) for f in (*sums, common) if f != 1])
        added, taken, constant = _sides(formula)
        if added == 0:
            return self.step("-", constant, self(taken))
        if constant:
            return self.step("+" if constant > 0 else "-", self(added - taken), abs(constant))
        if taken != 0:
            return self.step("-", self(added), self(taken))
        scaled = [self(m) if c == 1 else self.step("*", c, self(m)) for m, c in formula.terms]
        return self._fold("+", scaled)

    def _fold(self, op: str, terms: Sequence[Term]) -> Term:
        if len(terms) > _MAX_CHAIN:
            half = len(terms) // 2
            terms = [self._fold(op, terms[:half]), self._fold(op, terms[half:])]
        return reduce(lambda a, b: self.step(op, a, b), terms)


def _sides(dim: Known) -> tuple[Known, Known, int]:
    """`added, taken, constant` with `dim == added - taken + constant`."""
    terms, constant = terms_of(dim)
    added = from_sorted_terms([(m, c) for m, c in terms if c > 0])
    return added, from_sorted_terms([(m, -c) for m, c in terms if c < 0]), constant
