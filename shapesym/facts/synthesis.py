"""Guessing a short formula from the values that a long one has at sample points.

This is enumerative synthesis with observational equivalence (Udupa et al., "TRANSIT", PLDI 2013):
small expressions are listed with their values, and of two with the same values one is kept.
Constants are not listed but solved for.

For `max(min(k + 5, n) - min(k, n), 0)`, the values turn out to be a function of those of `n - k`.
That function has the slope 1 between a least value of 0 and a greatest of 5, so the guess is
`max(min(n - k, 5), 0)`. A guess proves nothing: the caller asks the prover.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain, combinations, compress, cycle, groupby, repeat
from math import gcd
from operator import add, and_, eq, mul, or_, sub
from random import Random
from typing import Any, NamedTuple, TypeAlias

from shapesym.caching import cached
from shapesym.dims import FALSE, TRUE, Condition, Expr, Formula, Known, Symbol, nodes
from shapesym.dims.derived import absolute
from shapesym.dims.nodes import Max, Min, Select, Sum, sort_key
from shapesym.dims.normal_form import (
    floor_divide,
    greatest,
    is_non_negative,
    is_zero,
    least,
    remainder,
)
from shapesym.dims.polynomial import primitive_part, terms_of
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import subformulas
from shapesym.facts.store import Store

Column: TypeAlias = tuple[int, ...]  # a value for each point

_POINTS = 40
_DRAWS = 160  # of points, when conditions may rule out most
_MAX_SYMBOLS = 5  # whose pairs are listed
_MAX_CONSTANTS = 6
_MAX_LEAVES = 16


def _quotient(a: int, b: int) -> int:
    return a // b if b else 0  # undefined, which matters only under a guard


def _remainder(a: int, b: int) -> int:
    return a % b if b else 0


_FOLDS: dict[type, Callable[[Any, Any], int]] = {
    nodes.Product: mul,
    nodes.FloorDiv: _quotient,
    nodes.Mod: _remainder,
    Min: min,
    Max: max,
    nodes.Broadcast: lambda a, b: b if a == 1 else a,
    nodes.And: and_,
    nodes.Or: or_,
}
_TESTS: dict[type, Callable[[int], bool]] = {
    nodes.NonNegative: (0).__le__,
    nodes.Zero: (0).__eq__,
    nodes.NonZero: (0).__ne__,
}


class Samples:
    """Points that meet some conditions, and the values of formulas at all of them at once."""

    def __init__(self, known: Store, formula: Formula, conditions: Sequence[Condition]) -> None:
        symbols = formula.symbols.union(*[condition.symbols for condition in conditions])
        scale = 4 << max(_constants(formula), default=2).bit_length()
        are_related = any(c.depth > 2 or len(c.symbols) > 1 for c in conditions)
        count = _DRAWS if are_related else _POINTS
        self._conditions = conditions
        self._drawn = {
            symbol: _within_facts(known, symbol, _draws(position, scale)[:count])
            for position, symbol in enumerate(sorted(symbols, key=sort_key))
        }
        self._keep_fitting(self._drawn)

    def add(self, sizes: Mapping[str, int]) -> None:
        """One more point, such as a counterexample to a guess."""
        values = {s: (*column, sizes.get(s.name, 0)) for s, column in self._values.items()}
        if self._count >= _POINTS // 2:
            self._set(values)
            return
        # Few draws meet the conditions, but many may that differ from this point in one symbol.
        for position, (symbol, drawn) in enumerate(self._drawn.items()):
            own = values[symbol][-1]
            turns = cycle(range(len(values)))
            values[symbol] += tuple(x if next(turns) == position else own for x in drawn[:_POINTS])
        self._keep_fitting(values)

    def _keep_fitting(self, values: dict[Symbol, Column]) -> None:
        self._set(values)
        if self._conditions:
            fits = map(all, zip(*map(self.column, self._conditions), strict=True))
            points = list(dict.fromkeys(compress(zip(*values.values(), strict=True), fits)))
            columns = list(zip(*points[:_POINTS], strict=True)) or [()] * len(values)
            self._set(dict(zip(values, columns, strict=True)))

    def _set(self, values: dict[Symbol, Column]) -> None:
        self._values = values
        self._columns: dict[Any, Column] = dict(values.items())
        self._count = len(next(iter(values.values())))

    def column(self, formula: Known | Formula) -> Column:
        if isinstance(formula, int):
            return (formula,) * self._count
        found = self._columns.get(formula)
        if found is None:
            found = self._columns[formula] = tuple(self._evaluate(formula))
        return found

    def _evaluate(self, formula: Formula) -> Iterable[int]:
        if type(formula) is Sum:
            total: Iterable[int] = self.column(formula.constant)
            for monomial, coefficient in formula.terms:
                total = map(add, total, map(mul, self.column(monomial), repeat(coefficient)))
            return total
        operands = [self.column(arg) for arg in formula.args]
        if not operands:
            return self.column(formula is TRUE)
        if type(formula) is Select:
            return [a if test else b for test, a, b in zip(*operands, strict=True)]
        if type(formula) in _TESTS:
            return map(_TESTS[type(formula)], *operands)
        return reduce(lambda a, b: tuple(map(_FOLDS[type(formula)], a, b)), operands)


@cached
def _draws(position: int, scale: int) -> Column:
    """Values for one symbol. At most points all symbols have one magnitude, and so may tie."""
    random = Random(position)
    magnitudes = (2, 5, scale // 2, 12, scale, 3, scale * 4, (scale * 8) ** 2)
    return tuple(
        random.randint(-most, most)
        for point in range(_DRAWS)
        for most in [magnitudes[point % 8] if random.random() < 0.7 else random.choice(magnitudes)]
    )


def _within_facts(known: Store, symbol: Symbol, draws: Column) -> Column:
    """Draws moved into the bounds and the residue class of a symbol."""
    (low, high), (step, residue) = known.bounds(symbol), known.congruence(symbol)
    step = step or 1
    if low is not None:
        first = low + (residue - low) % step
        if high is None or high < first:
            return tuple([first + abs(draw) * step for draw in draws])
        return tuple([first + draw % ((high - first) // step + 1) * step for draw in draws])
    if high is not None:
        return tuple([high - (high - residue) % step - abs(draw) * step for draw in draws])
    return tuple([residue + draw * step for draw in draws])


@cached
def _constants(formula: Formula) -> list[int]:
    """The magnitudes of the numbers in a formula."""
    numbers = (arg for part in subformulas(formula) if part.depth for arg in part.args)
    return sorted({abs(number) for number in numbers if type(number) is int})


class _Entry(NamedTuple):
    """An expression that is built only if it is needed."""

    operators: int
    column: Column
    build: Callable[[], Known]


class _Operation(NamedTuple):
    value: Callable[[int, int], int]
    build: Callable[[Any, Any], Known]
    commutes: bool = False

    def of(self, a: _Entry, b: _Entry) -> _Entry:
        column = tuple(map(self.value, a.column, b.column))
        return _Entry(
            a.operators + b.operators + 1, column, lambda: self.build(a.build(), b.build())
        )


_ADD, _SUBTRACT, _MULTIPLY = (
    _Operation(add, add, True),
    _Operation(sub, sub),
    _Operation(mul, mul, True),
)
_DIVISIONS = (_Operation(_quotient, floor_divide), _Operation(_remainder, remainder))
_EXTREMES = (
    _Operation(min, lambda a, b: least((a, b)), True),
    _Operation(max, lambda a, b: greatest((a, b)), True),
)


def guesses(
    formula: Expr | Condition, samples: Samples, hints: Iterable[Expr], *, compound: bool
) -> Iterator[Known | Condition]:
    """Formulas that may be shorter than a given one, and may have its values at the samples.

    They are built on its symbols and parts, and on `hints`. With `compound` they are built on one
    operation of symbols and constants too, which takes ten times as long.
    """
    target, limit = samples.column(formula), operator_count(formula)
    if len(set(target)) <= 1:
        value = max(target, default=0)
        yield (TRUE if value else FALSE) if isinstance(formula, Condition) else value
        return

    def entry(dim: Known) -> _Entry:
        return _Entry(operator_count(dim), samples.column(dim), lambda: dim)

    parts = [part for part in subformulas(formula) if isinstance(part, Expr)]
    parts += [hint for hint in hints if hint.symbols <= formula.symbols]
    parts = [primitive_part(part)[1] for part in parts] + parts
    leaves = _distinct(map(entry, parts), limit)[:_MAX_LEAVES]
    kinds = {type(part) for part in subformulas(formula)}
    operations = [_ADD, _SUBTRACT, _MULTIPLY]
    if not kinds.isdisjoint((nodes.FloorDiv, nodes.Mod, Select)):
        operations += _DIVISIONS
    has_choices = not kinds.isdisjoint((Min, Max, Select, nodes.And, nodes.Or))
    if has_choices:
        operations += _EXTREMES
    entries = leaves
    if compound:
        symbols = [leaf for leaf in leaves if not leaf.operators][:_MAX_SYMBOLS]
        numbers = [entry(n) for n in sorted({0, 1, *_constants(formula)[-_MAX_CONSTANTS:]})]
        entries = _distinct([*leaves, *_one_operation(symbols, numbers, operations)], limit)
    if isinstance(formula, Condition):
        yield from _conditions(target, leaves, entries, limit)
        return
    for each in entries:
        if table := _table(each.column, target):
            yield from _functions_of(each.build, table, limit - each.operators - 1)
    yield from _operations_on(target, leaves, entries, operations, limit)
    if has_choices and limit > 2:
        yield from _extremes(target, [entry(0), *entries], limit)


def _distinct(entries: Iterable[_Entry], limit: int) -> list[_Entry]:
    """The shortest entry for each column, shortest first."""
    best: dict[Column, _Entry] = {}
    for entry in sorted(entries, key=lambda entry: entry.operators):
        if entry.operators < limit:
            best.setdefault(entry.column, entry)
    return list(best.values())


def _one_operation(
    symbols: list[_Entry], numbers: list[_Entry], operations: list[_Operation]
) -> Iterator[_Entry]:
    for operation in operations:
        for a, b in combinations(symbols, 2):
            yield operation.of(a, b)
            if not operation.commutes:
                yield operation.of(b, a)
        for symbol in symbols:
            for number in numbers:
                yield operation.of(symbol, number)


Table: TypeAlias = list[tuple[int, int]]  # arguments in rising order, each with its value


def _table(column: Column, target: Column) -> Table | None:
    """The target as a function of a column, if it is one."""
    values = dict(zip(column, target, strict=True))
    return sorted(values.items()) if all(map(eq, map(values.get, column), target)) else None


def _functions_of(build: Callable[[], Known], table: Table, spare: int) -> Iterator[Known]:
    """A line, a clamp, an absolute value, a quotient or a remainder that fits a table."""
    (first_x, first_y), (last_x, last_y) = table[0], table[-1]
    values = [y for _, y in table]
    low, high = min(values), max(values)
    slope = (last_y - first_y) // (last_x - first_x)
    if all(y - first_y == slope * (x - first_x) for x, y in table):
        yield slope * (build() - first_x) + first_y
        return
    if not spare:
        return
    # The line goes through two points between the clamps, or else has the slope 1 or -1.
    inside = [(x, y) for x, y in table if low < y < high]
    if not inside:
        inside = [next(point for point in table if point[1] != first_y)]
    (x0, y0), (x1, y1) = inside[0], inside[-1]
    slope = (y1 - y0) // (x1 - x0) if x1 != x0 else 1 if last_y > first_y else -1
    if all(y == max(min(y0 + slope * (x - x0), high), low) for x, y in table):
        line = slope * (build() - x0) + y0
        yield from (least((line, high)), greatest((line, low)))
        yield greatest((least((line, high)), low))
    vertex = first_x + first_y - low
    if all(y == abs(x - vertex) + low for x, y in table):
        yield absolute(build() - vertex) + low
    scale = gcd(*[y - low for y in values])
    levels = [(x, (y - low) // scale) for x, y in table]
    for sign in (1, -1):
        offsets = [level - sign * x for x, level in levels]
        modulus = gcd(*[offset - offsets[0] for offset in offsets])
        if modulus > (high - low) // scale:
            yield (sign * build() + offsets[0]) % modulus * scale + low
    if rise := levels[-1][1] - levels[0][1]:
        sign = 1 if rise > 0 else -1
        nearest = (2 * (last_x - first_x) + abs(rise)) // (2 * abs(rise))
        for divisor in (nearest, nearest - 1, nearest + 1):
            # level == (x + b) // divisor holds for each b from `start` to `end`.
            offsets = [divisor * level - sign * x for x, level in levels]
            start, end = max(offsets), min(offsets) + divisor - 1
            if divisor > 1 and start <= end:
                argument = sign * build()
                own = terms_of(argument)[1]
                # Rounding down and rounding up are likeliest.
                likely = (start + (residue - own - start) % divisor for residue in (0, -1))
                offset = next((b for b in likely if b <= end), start)
                yield (argument + offset) // divisor * scale + low


def _operations_on(
    target: Column,
    leaves: list[_Entry],
    entries: list[_Entry],
    operations: list[_Operation],
    limit: int,
) -> Iterator[Known]:
    """One operation on a leaf and any entry, plus a constant."""
    # Nearly all fail at the two points where the target is least and greatest.
    p, q = target.index(min(target)), target.index(max(target))
    span = target[q] - target[p]
    for leaf in leaves:
        a, b = leaf.column[p], leaf.column[q]
        room = limit - 1 - leaf.operators
        partners = [(e.column[p], e.column[q], e) for e in entries if e.operators < room]
        for operation in operations:
            value = operation.value
            pairs = [(leaf, e) for x, y, e in partners if value(b, y) - value(a, x) == span]
            if not operation.commutes:
                pairs += [(e, leaf) for x, y, e in partners if value(y, b) - value(x, a) == span]
            for pair in pairs:
                found = operation.of(*pair)
                if len(gaps := set(map(sub, target, found.column))) == 1:
                    yield found.build() + gaps.pop()


def _extremes(target: Column, entries: list[_Entry], limit: int) -> Iterator[Known]:
    """The minimum or maximum of two entries, each shifted until it just touches the target."""
    everywhere = (1 << len(target)) - 1
    bits = [1 << point for point in range(len(target))]
    gaps = [(e, tuple(map(sub, target, e.column))) for e in entries if e.operators < limit - 1]
    for pick, touching in ((least, max), (greatest, min)):
        bounds = []
        for entry, gap in gaps:
            if gap.count(shift := touching(gap)) > 1:
                bounds.append((sum(compress(bits, map(shift.__eq__, gap))), entry, shift))
        for (these, a, a_shift), (those, b, b_shift) in combinations(bounds, 2):
            if these | those == everywhere and a.operators + b.operators < limit - 1:
                yield pick((a.build() + a_shift, b.build() + b_shift))


def _conditions(
    target: Column, leaves: list[_Entry], entries: list[_Entry], limit: int
) -> Iterator[Condition]:
    """Bounds on an entry, or on its difference from a leaf."""
    differences = (
        _SUBTRACT.of(entry, leaf)
        for leaf in leaves
        for entry in entries
        if entry.operators + leaf.operators < limit - 1
    )
    for each in chain(entries, differences):
        if table := _table(each.column, target):
            runs = [[x for x, _ in run] for _, run in groupby(table, key=lambda point: point[1])]
            if len(runs) > 3:
                continue
            dim, second = each.build(), runs[1]
            options = [is_zero(dim - second[0])] if len(second) == 1 else []
            if len(runs) == 3:
                options.append(is_non_negative(dim - second[0]) & is_non_negative(second[-1] - dim))
            else:
                # The edge lies somewhere between two samples; the ends and 0 are likeliest.
                edges = (0, 1, second[0], runs[0][-1] + 1)
                options += [is_non_negative(dim - e) for e in edges if runs[0][-1] < e <= second[0]]
            yield from (~option if table[0][1] else option for option in options)
