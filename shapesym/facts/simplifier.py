"""The shortest form of a dim or a condition, given what is known.

Operands are simplified first. A rewrite either removes an atom or is kept only when it has fewer
operators, so simplifying ends.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from math import gcd
from typing import Any, TypeVar, overload

from shapesym.dims import FALSE, TRUE, Condition, Expr, Known, broadcasting, nodes, normal_form
from shapesym.dims.nodes import FloorDiv, Max, Min, Sum
from shapesym.dims.normal_form import conjoin, disjoin, is_non_negative, is_zero, negate
from shapesym.dims.polynomial import common_factor, factors_of, primitive_part, terms_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import is_total, map_operands, subformulas
from shapesym.errors import LimitError
from shapesym.facts.periodic import is_periodic, one_division
from shapesym.facts.rewrites import (
    MAX_COMPARED,
    atoms_in_terms,
    bounds_on_each,
    cases_of,
    division_operands,
    is_parity,
    likely_range,
    moved_into_extreme,
    one_quotient,
    repeated_outcomes,
    without_inner_clamp,
    without_remainders,
)
from shapesym.facts.store import Store, is_tangled
from shapesym.limits import QUICK_QUESTIONS, THOROUGH_QUESTIONS

F = TypeVar("F", Known, Condition)

_CHOICES = (Min, Max, nodes.Select)


class Simplifier:
    def __init__(self, knowledge: Store) -> None:
        self._known = knowledge
        self._thorough, self._questions_left = False, 0
        self._in_a_case = False

    def start(self, thorough: bool) -> None:
        """Renew the budget. Once it is used up, only intervals decide."""
        self._thorough = thorough
        self._questions_left = THOROUGH_QUESTIONS if thorough else QUICK_QUESTIONS

    def _proves(self, condition: Condition) -> bool:
        if (verdict := self._known.decide_by_bounds(condition)) is not None:
            return verdict
        self._questions_left -= 1 + condition.size // 32
        return self._questions_left >= 0 and self._known.proves(condition)

    @overload
    def __call__(self, formula: Known) -> Known: ...
    @overload
    def __call__(self, formula: Condition) -> Condition: ...
    def __call__(self, formula: Any) -> Any:
        if type(formula) is int:
            return formula
        memo = self._known.memo
        result = memo.get(formula)
        if result is None:
            memo[formula] = formula  # stands if two rewrites lead back to each other
            try:
                result = self._step(formula)
                if result is not formula:
                    result = self(result)
            except LimitError:
                result = formula
            except ArithmeticError:
                del memo[formula]
                raise
            memo[formula] = result
        return result

    def operands_of(self, condition: Condition) -> Condition:
        """A condition with its dims simplified, but nothing decided."""
        nested = type(condition) in (nodes.And, nodes.Or)
        return map_operands(condition, self.operands_of if nested else self)

    def _step(self, formula: Any) -> Any:
        if formula in self._known.rewrites:
            return self._known.rewrites[formula]
        if (rebuilt := map_operands(formula, self)) is not formula:
            return rebuilt
        if isinstance(formula, Condition):
            return self._condition(formula)
        if formula.depth <= 1 and type(formula) in (nodes.Symbol, Sum, nodes.Product):
            return formula  # only a rewrite could shorten it
        low, high = self._known.bounds(formula)
        if low is not None and low == high:
            return low
        if (
            formula.depth > 2
            and (shorter := _shortest(formula, [one_division(formula)])) != formula
        ):
            return _shortest(
                shorter, [self._select(formula)] if type(formula) is nodes.Select else []
            )
        match type(formula):
            case nodes.Sum | nodes.Product:
                return self._sum(formula)
            case nodes.FloorDiv:
                return self._quotient(formula)
            case nodes.Mod:
                return self._remainder(formula)
            case nodes.Min | nodes.Max:
                return self._extreme(formula)
            case nodes.Broadcast:
                return self._broadcast(formula)
            case nodes.Select:
                return self._select(formula)
        return formula

    def _at_most(self, a: Known, b: Known) -> bool:
        return self._proves(is_non_negative(b - a))

    def _residue(self, dim: Known, divisor: Known) -> int | None:
        """`dim % divisor`, if it is known to be a constant."""
        if not isinstance(divisor, int):
            return 0 if self._proves(is_zero(dim % divisor)) else None
        modulus, residue = self._known.congruence(dim)
        return None if modulus % divisor else residue % divisor

    def _sum(self, dim: Expr) -> Known:
        for term, cofactor, atom in atoms_in_terms(dim):
            if type(atom) is not FloorDiv:
                continue
            x, c = division_operands(atom)
            common = common_factor(cofactor, c)
            if common != 1 and (residue := self._residue(x, c)) is not None:
                # g*(x // (g*c)) == (x - r) // c, if x % (g*c) == r
                return dim - term + cofactor // common * ((x - residue) // (c // common))
        if (same := self._first_equal(dim, repeated_outcomes(dim))) is not dim:
            return same
        best = _shortest(dim, [*self._other_remainders(dim), *moved_into_extreme(dim)])
        return one_quotient(dim) if best is dim else best

    def _first_equal(self, dim: Expr, options: Iterable[Known]) -> Known:
        """The first option that is shorter than `dim` and proved equal to it, or else `dim`."""
        for option in options:
            shorter = operator_count(option) < operator_count(dim)
            if shorter and is_total(option) and self._proves(is_zero(dim - option)):
                return option
        return dim

    def _other_remainders(self, dim: Expr) -> Iterator[Known]:
        """`dim` with `x % c` written as `x - c*(x // c)`, or the other way round."""
        if (expanded := without_remainders(dim)) is not dim:
            yield expanded
        if 1 < len(terms_of(dim)[0]) <= MAX_COMPARED:
            for term, cofactor, atom in atoms_in_terms(dim):
                if type(atom) is FloorDiv and cofactor % atom.args[1] == 0:
                    x, c = division_operands(atom)
                    yield dim - term + cofactor // c * (x - x % c)

    def _quotient(self, dim: Expr) -> Known:
        x, divisor = division_operands(dim)
        if not isinstance(divisor, int):
            return self._symbolic_quotient(dim, x, divisor)
        constant = terms_of(x)[1]
        modulus, residue = self._known.congruence(x)
        # Dropping less than x % g from x cannot change x // (g*c).
        if slack := min(residue % gcd(modulus, divisor), constant):
            return (x - slack) // divisor
        return _shortest(dim, [without_remainders(x) // divisor])

    def _symbolic_quotient(self, dim: Expr, x: Known, divisor: Expr) -> Known:
        if self._at_most(0, x) and self._at_most(x + 1, divisor):
            return 0
        options = [without_remainders(x) // without_remainders(divisor)]
        # Scaling both sides turns an exact h // 2 in the divisor back into h, which may cancel.
        scale = 1
        for _, _, atom in atoms_in_terms(divisor):
            if type(atom) is FloorDiv and type(c := atom.args[1]) is int:
                scale *= c if self._residue(*atom.args) is not None else 1
        if scale > 1:
            options.append(self(x * scale) // self(divisor * scale))
        if self._thorough and type(x) is Sum and type(divisor) is Sum and divisor.depth > 1:
            from shapesym.dims.sympy_bridge import cancel  # slow to import, and seldom needed

            top, bottom = cancel(x, divisor)
            options.append(top // bottom)
        return _shortest(dim, options)

    def _remainder(self, dim: Expr) -> Known:
        x, divisor = division_operands(dim)
        if (residue := self._residue(x, divisor)) is not None:
            return residue
        if not isinstance(divisor, int):
            return x if self._at_most(0, x) and self._at_most(x + 1, divisor) else dim
        low, high = self._known.bounds(x)
        if low is not None and high is not None and low // divisor == high // divisor:
            return x - low // divisor * divisor
        return dim

    def _extreme(self, dim: Expr) -> Known:
        is_min = type(dim) is Min
        pick = normal_form.least if is_min else normal_form.greatest
        # Of two that are equal the longer goes, so it is tried first.
        operands = sorted(dim.args, key=operator_count, reverse=True)
        for loser in operands if len(operands) <= MAX_COMPARED else ():
            best = pick([other for other in operands if other != loser])
            if self._at_most(best, loser) if is_min else self._at_most(loser, best):
                return best
        return self._first_equal(dim, without_inner_clamp(dim))

    def _broadcast(self, dim: Expr) -> Known:
        operands = sorted(dim.args, key=operator_count, reverse=True)
        for loser in operands if len(operands) <= MAX_COMPARED else ():
            others = [other for other in operands if other != loser]
            # An operand adds nothing if it is 1 whenever all the others are.
            differs = [negate(is_zero(other - 1)) for other in others]
            if self._proves(disjoin([*differs, is_zero(loser - 1)])):
                return broadcasting.broadcast_dims(others)
        return dim

    def _select(self, dim: Expr) -> Known:
        test, then, otherwise = dim.args
        options: list[Known] = [otherwise, then]
        if type(test) is nodes.Zero and is_parity(test.args[0]):
            # A test on a dim that is 0 or 1 is that dim: `a + 1 if n % 2 == 1 else a`.
            _, bit, constant = primitive_part(test.args[0])
            options.append(otherwise + (then - otherwise) * (bit if constant else 1 - bit))
        options += [normal_form.least((then, otherwise)), normal_form.greatest((then, otherwise))]
        if (same := self._first_equal(dim, options)) is not dim:
            return same
        with suppress(ArithmeticError):
            return normal_form.choose(test, self._given(test, then), self._given(~test, otherwise))
        return dim

    def _given(self, test: Condition, formula: F) -> F:
        if isinstance(formula, int) or self._questions_left < 0 or self._in_a_case:
            return formula
        self._in_a_case = True  # cases within cases would take exponential time
        try:
            with self._known.scope():
                self._known.add(test)
                return _shortest(formula, [self(formula)])
        finally:
            self._in_a_case = False

    def _condition(self, condition: Condition) -> Condition:
        if self._proves(condition):
            return TRUE
        if self._proves(negate(condition)):
            return FALSE
        if self._questions_left < 0 or is_tangled(condition):
            return condition
        if len(condition.symbols) == 1 and (bounded := self._as_range(condition)) is not None:
            return bounded
        if type(condition) in (nodes.And, nodes.Or):
            return self._without_implied_part(condition)
        options = (self(option) for option in self._restatements(condition))
        return _shortest(condition, options)

    def _as_range(self, condition: Condition) -> Condition | None:
        """`n + n % 2 >= 2` as `n >= 1`."""
        (symbol,) = condition.symbols
        if operator_count(condition) < 3 or not symbol.is_size or is_periodic(condition):
            return None
        low, high = self._known.bounds(symbol)
        guess = likely_range(condition, low or 0, high)
        if guess is None or _cost(guess) >= _cost(condition) or not is_total(condition):
            return None
        return (
            guess if self._proves(~guess | condition) and self._proves(guess | ~condition) else None
        )

    def _without_implied_part(self, condition: Condition) -> Condition:
        is_and = type(condition) is nodes.And
        parts = sorted(condition.args, key=operator_count, reverse=True)
        for part in parts if len(parts) <= MAX_COMPARED and is_total(condition) else ():
            rest = (conjoin if is_and else disjoin)(other for other in parts if other is not part)
            if self._proves(~rest | part if is_and else ~part | rest):
                return rest
            if any(type(node) in _CHOICES for node in subformulas(part)):
                # One part matters only where the others leave the whole open.
                shorter = self._given(rest if is_and else ~rest, part)
                if shorter is not part:
                    return (conjoin if is_and else disjoin)([rest, shorter])
        return condition

    def _restatements(self, comparison: Condition) -> Iterator[Condition]:
        """Conditions that say the same as a comparison, and may be shorter."""
        (dim,) = comparison.args
        if type(comparison) is nodes.NonZero:
            yield from map(negate, self._restatements(negate(comparison)))
            return
        relation = is_zero if type(comparison) is nodes.Zero else is_non_negative
        common = common_factor(dim)
        for atom in factors_of(terms_of(common)[0][0][0]) if isinstance(common, Expr) else ():
            if self._at_most(1, atom):
                yield relation(dim // atom)
        terms, constant = terms_of(dim)
        for term, cofactor, atom in atoms_in_terms(dim) if len(terms) <= MAX_COMPARED else ():
            if type(atom) is FloorDiv and cofactor in (1, -1) and type(c := atom.args[1]) is int:
                if (residue := self._residue(*atom.args)) is not None:
                    yield relation((dim - term) * c + cofactor * (atom.args[0] - residue))
            elif isinstance(cofactor, int) and (cases := cases_of(atom)):
                rest = dim - term
                yield disjoin(when & relation(rest + cofactor * value) for when, value in cases)
                if type(atom) in (Min, Max) and cofactor in (1, -1):
                    yield from bounds_on_each(relation, atom, rest, cofactor)
                break
        if relation is is_non_negative and len(terms) == 1 and constant == -1:
            # A product of sizes is at least 1 when each of them is.
            atoms = factors_of(terms[0][0])
            if len(atoms) > 1 and all(self._at_most(0, atom) for atom in atoms):
                yield conjoin(is_non_negative(atom - 1) for atom in atoms)


def _shortest(formula: F, options: Iterable[F]) -> F:
    best = formula
    for option in options:
        if option is not best and _cost(option) < _cost(best):
            best = option
    return best


def _cost(formula: Known | Condition) -> tuple[int, int]:
    if isinstance(formula, int):
        return -1, 0
    # A condition that always has a value can be checked, and weeded out, in any order.
    partial = isinstance(formula, Condition) and not is_total(formula)
    return operator_count(formula) + 2 * partial, formula.depth
