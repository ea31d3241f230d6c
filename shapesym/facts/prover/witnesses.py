"""Points that meet the premises of a question, at one of which most false claims fail.

An analysis asks thousands of questions about slowly changing premises, and nearly all of its
claims are false. So the points are kept between questions, and repaired as premises arrive.
Formulas are evaluated at all points at once, and the results are kept until a symbol moves.

Take the premise `n % 3 == 0`, and points with `n` = 0, 1, 5, 7. Taking off the remainder repairs
them to 0, 0, 3, 6, and the claim `n >= 1` fails at the first. `n <= 89` fails at none, so a step
of Newton's method towards `n >= 90` is tried from each. That meets the premise, and a point moves.

A point counts only after it is checked against the premises, and then no proof exists. So where
the points lie decides how far a budget goes, and never makes an answer wrong.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import compress, cycle, repeat
from operator import add, and_, eq, floordiv, ge, mod, mul, not_, sub
from random import Random
from typing import Any, TypeAlias

from shapesym.caching import cached
from shapesym.dims import nodes
from shapesym.dims.nodes import Comparison, Condition, Formula, Sum, Symbol, sort_key
from shapesym.dims.polynomial import Terms, terms_of
from shapesym.dims.traversal import subformulas

Premises: TypeAlias = tuple[Condition, ...]
Column: TypeAlias = Sequence[int]  # a value for each point
Mask: TypeAlias = int  # a set of points, with a byte for each

# The sizes that each point draws from: the edges, where broadcasts and clamps change their case,
# sizes with many divisors, sizes with nothing special about them, and sizes far out.
_FIXED = ([0], [1], [2], [720_720 << 10], range(1 << 40, 1 << 41))  # no search replaces these
_REGIONS: tuple[Sequence[int], ...] = (
    *_FIXED,
    *[(1, 1, 12)] * 6,
    *[(0, 1, 1, 2, 3)] * 8,
    *[(1, 2, 3, 4, 6, 12)] * 6,
    *[range(0, 960, 96), range(2, 40)] * 2,
    *[range(20, 200)] * 3,
)
_COUNT = len(_REGIONS)
_ALL: Mask = int.from_bytes(bytes([1] * _COUNT))
_ENOUGH = _COUNT // 2  # points that meet the premises; with fewer they are repaired

_DRAWS = 251  # different columns for symbols to start from
_STEP = 720_720 << 10  # for a slope; a multiple of the usual divisors, so that none rounds
_LARGEST = 1 << 80
_MAX_MOVED = 2  # symbols that are tried for one condition
_MAX_KEPT = 4_096  # evaluated formulas


class _Points(dict[Any, tuple[Any, Mask]]):
    """What each formula is at all points, evaluated on first use.

    A dim has its column, and the points where it is defined. A condition has the points where it
    is true, and those where it is false.
    """

    def where(self, conditions: Iterable[Condition], among: Mask = _ALL) -> Mask:
        """The points at which all of some conditions are true."""
        for condition in conditions:
            if not (among := among & self[condition][0]):
                break
        return among

    def evaluate(self, formula: Any) -> tuple[Any, Mask]:
        kind = type(formula)
        if kind is int:
            return (formula,) * _COUNT, _ALL
        if kind is Sum:
            total, defined = self._sum(formula.terms)
            return tuple(map(add, total, repeat(formula.constant))), defined
        if isinstance(formula, Comparison):
            terms, constant = terms_of(formula.operand)
            total, defined = self._sum(terms)
            met = _mask(map(ge if kind is nodes.NonNegative else eq, total, repeat(-constant)))
            true, false = defined & met, defined & ~met
            return (false, true) if kind is nodes.NonZero else (true, false)
        if kind is nodes.And or kind is nodes.Or:
            side = int(kind is nodes.And)  # one false part settles an `and`, a true one an `or`
            some, every = 0, _ALL
            for part in map(self.__getitem__, formula.args):
                some, every = some | part[side], every & part[1 - side]
            return (every, some) if side else (some, every)
        if kind is nodes.Select:
            (true, false), then, otherwise = map(self.__getitem__, formula.args)
            return _merged(true, then[0], otherwise[0]), true & then[1] | false & otherwise[1]
        columns, domains = zip(*map(self.__getitem__, formula.args))  # noqa: B905
        column, defined = _combined(kind, columns)
        return column, reduce(and_, domains, defined)

    def _sum(self, terms: Terms) -> tuple[Iterable[int], Mask]:
        first, scale = terms[0]
        total, defined = self[first]
        if scale != 1:
            total = map(mul, total, repeat(scale))
        for monomial, scale in terms[1:]:
            column, own = self[monomial]
            if abs(scale) > 1:
                column = map(mul, column, repeat(abs(scale)))
            total, defined = map(add if scale > 0 else sub, total, column), defined & own
        return total, defined


def _combined(kind: type, operands: Sequence[Column]) -> tuple[Column, Mask]:
    """The column of a product, a division or a choice, and where its operands allow one."""
    column, defined = operands[0], _ALL
    for other in operands[1:]:
        if kind is nodes.Product:
            column = tuple(map(mul, column, other))
        elif kind is nodes.Min:  # in a third of the time of `map(min, ...)`
            column = [a if a < b else b for a, b in zip(column, other)]  # noqa: B905
        elif kind is nodes.Max:
            column = [a if a > b else b for a, b in zip(column, other)]  # noqa: B905
        elif kind is nodes.Broadcast:
            column = [b if a == 1 else a for a, b in zip(column, other)]  # noqa: B905
            defined &= _mask([b == a or b == 1 for a, b in zip(column, other)])  # noqa: B905
        else:
            if 0 in other:
                defined, other = _ALL & ~_mask(map(not_, other)), [d or 1 for d in other]
            column = tuple(map(floordiv if kind is nodes.FloorDiv else mod, column, other))
    return column, defined


def _mask(truths: Iterable[bool]) -> Mask:
    return int.from_bytes(bytes(truths))


def _merged(points: Mask, inside: Iterable[int], outside: Column) -> Column:
    chosen = zip(points.to_bytes(_COUNT), inside, outside)  # noqa: B905
    return [a if is_inside else b for is_inside, a, b in chosen]


class _Trial(_Points):
    """Other points, but for the values of one symbol."""

    def __init__(self, base: _Points, symbol: Symbol, column: Column) -> None:
        self._base, self._symbol, self[symbol] = base, symbol, (column, _ALL)

    def __missing__(self, formula: Any) -> tuple[Any, Mask]:
        if type(formula) is int or self._symbol not in formula.symbols:
            return self._base[formula]
        found = self[formula] = self.evaluate(formula)
        return found


class _Current(_Points):
    """Points that can move."""

    def __init__(self) -> None:
        self._columns: dict[Symbol, Column] = {}
        self._users: defaultdict[Symbol, set[Formula]] = defaultdict(set)

    def __missing__(self, formula: Any) -> tuple[Any, Mask]:
        if len(self) > _MAX_KEPT:
            self.clear()
            self._users.clear()
        if type(formula) is not Symbol:
            found = self.evaluate(formula)
        elif formula in self._columns:
            found = self._columns[formula], _ALL
        else:
            self._columns[formula] = _drawn(formula, len(self._columns) % _DRAWS)
            found = self._columns[formula], _ALL
        self[formula] = found
        for symbol in () if type(formula) is int else formula.symbols:
            self._users[symbol].add(formula)
        return found

    def move(self, symbol: Symbol, values: Iterable[int], points: Mask) -> None:
        """Give a symbol other values at some points."""
        self._columns[symbol] = _merged(points, values, self[symbol][0])
        for formula in self._users.pop(symbol):
            self.pop(formula, None)


class Witnesses:
    """Points that follow the premises of the questions that they are asked."""

    def __init__(self) -> None:
        self._points = _Current()
        self._valid: dict[Premises, Mask] = {}  # the points that meet the latest premises
        self._repaired: Premises = ()
        self._turns = cycle(reversed(range(len(_FIXED), _COUNT)))  # the points that `adopt` moves

    def refute(self, premises: Premises, *claims: Condition) -> bool:
        """Whether some claims are all false at a point that meets the premises."""
        points = self._meeting(premises)
        for claim in claims:
            points &= self._points[claim][1]
        return bool(points)

    def disagree_on(self, premises: Premises, claim: Condition) -> bool:
        """Whether a claim is true at one such point, and false at another."""
        valid, (true, false) = self._meeting(premises), self._points[claim]
        return bool(valid & true and valid & false)

    def least(self, premises: Premises, dim: nodes.Known) -> int | None:
        """The least value of a dim at such a point, which no lower bound can exceed."""
        valid, (column, defined) = self._meeting(premises), self._points[dim]
        return min(compress(column, (valid & defined).to_bytes(_COUNT)), default=None)

    def move_to_refute(self, premises: Premises, claim: Condition) -> bool:
        """Whether repairing the points, or then changing one symbol, makes them refute a claim."""
        if self._meeting(premises).bit_count() < _ENOUGH and premises != self._repaired:
            self._repair(premises)
            if self.refute(premises, claim):
                return True
        for symbol, column, reached in self._moves(~claim, premises, self._meeting(premises)):
            self._move(symbol, column, reached & -reached)  # the first point is enough
            return True
        return False

    def adopt(self, sizes: Mapping[str, int], conditions: Iterable[Condition]) -> None:
        """Make a point of the sizes that a search has found for some conditions."""
        point = 1 << 8 * next(self._turns)
        for symbol in _symbols(conditions):
            if symbol.name in sizes:
                self._move(symbol, repeat(sizes[symbol.name]), point)

    def _meeting(self, premises: Premises) -> Mask:
        valid = self._valid.get(premises)
        if valid is None:
            if len(self._valid) > _COUNT:
                self._valid.clear()
            valid = self._valid[premises] = self._points.where(premises)
        return valid

    def _move(self, symbol: Symbol, values: Iterable[int], points: Mask) -> None:
        self._valid.clear()
        self._points.move(symbol, values, points)

    def _repair(self, premises: Premises) -> None:
        """Move one symbol at a time to meet a premise, without breaking those met before."""
        self._repaired, points, valid = premises, self._points, _ALL
        ranked = sorted(premises, key=lambda premise: -points[premise][0].bit_count())
        for index, premise in enumerate(ranked):
            broken = valid & ~points[premise][0]
            for symbol, column, reached in self._moves(premise, ranked[:index], broken):
                self._move(symbol, column, reached)
                broken &= ~reached
                if broken.bit_count() <= 1:
                    break
            valid &= ~broken
        if 0 < valid.bit_count() < _ENOUGH:  # the others start again, as copies of these
            for symbol in _symbols(premises):
                copies = cycle(compress(points[symbol][0], valid.to_bytes(_COUNT)))
                self._move(symbol, copies, _ALL & ~valid)

    def _moves(
        self, goal: Condition, kept: Sequence[Condition], among: Mask
    ) -> Iterator[tuple[Symbol, Column, Mask]]:
        """Other values for a symbol, each with the points at which they reach a goal.

        The symbols that the fewest conditions tie down are tried first.
        """
        if not among:
            return
        ties = {s: [c for c in kept if s in c.symbols] for s in sorted(goal.symbols, key=sort_key)}
        for symbol in sorted(ties, key=lambda symbol: len(ties[symbol]))[:_MAX_MOVED]:
            for values in _guesses(self._points, symbol, goal):
                column = _allowed(symbol, values)
                trial = _Trial(self._points, symbol, column)
                if reached := trial.where((goal, *ties[symbol]), among):
                    yield symbol, column, reached
                    among &= ~reached


def _symbols(conditions: Iterable[Condition]) -> list[Symbol]:
    return sorted(frozenset[Symbol]().union(*[c.symbols for c in conditions]), key=sort_key)


def _guesses(points: _Points, symbol: Symbol, goal: Condition) -> Iterator[Iterable[int]]:
    """Values for a symbol that would meet one comparison of a goal, or clear one remainder."""
    for part in subformulas(goal):
        if symbol not in part.symbols:
            continue
        own = points[symbol][0]
        if type(part) is nodes.Mod:
            yield map(sub, own, points[part][0])
            yield map(mul, own, points[part.divisor][0])
        elif type(part) is nodes.NonZero:
            yield [size + 1 for size in own]
        elif isinstance(part, Comparison):
            stepped = _Trial(points, symbol, [size + _STEP for size in own])
            yield map(_newton, own, points[part.operand][0], stepped[part.operand][0])
    yield (1,) * _COUNT
    yield (0,) * _COUNT


def _newton(size: int, gap: int, later: int) -> int:
    """The size at which a line through `gap`, and through `later` a step on, reaches 0."""
    rise = later - gap
    if rise > 0:
        return size - gap * _STEP // rise
    return size + gap * _STEP // -rise if rise else size


def _allowed(symbol: Symbol, values: Iterable[int]) -> Column:
    """Some values, with 1 for each that a symbol cannot have."""
    low = 0 if symbol.is_size or symbol.is_flag else -_LARGEST
    high = 1 if symbol.is_flag else _LARGEST
    return [value if low <= value <= high else 1 for value in values]


def _drawn(symbol: Symbol, seed: int) -> Column:
    sizes, signs = _draws(seed)
    if symbol.is_size:
        return sizes
    return [size % 2 for size in sizes] if symbol.is_flag else tuple(map(mul, sizes, signs))


@cached
def _draws(seed: int) -> tuple[Column, Column]:
    draw = Random(seed).getrandbits
    sizes = tuple([region[draw(48) % len(region)] for region in _REGIONS])
    return sizes, tuple([-1 if draw(8) % 3 == 0 else 1 for _ in _REGIONS])
