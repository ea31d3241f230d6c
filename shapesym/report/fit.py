"""The largest size that a model accepts, and at which it fits in some memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from shapesym.dims import FALSE, Condition, Known, Symbol, Unknown, symbols_in
from shapesym.dims.nodes import Comparison, NonZero, Or, Zero
from shapesym.dims.traversal import holds_at, value_at
from shapesym.engine import Result
from shapesym.engine.control_flow.scopes import replaced
from shapesym.engine.fixed_sizes import (
    by_own_names,
    left_at,
    read_fixed_sizes,
    refuse_unmet,
    symbols_in_order,
)
from shapesym.engine.inputs import non_negative_sizes
from shapesym.engine.result import facts_of
from shapesym.errors import InputError, ShapeError
from shapesym.facts.prover import find_sizes
from shapesym.limits import MAX_DISTANCE, MAX_FITTED_SIZE
from shapesym.report.memory import Memory, peak_memory


class Trial(NamedTuple):
    """A size that the model accepts, and the bytes of the peak and the weights at it."""

    size: int
    bytes: int
    memory: Memory


class Fit(NamedTuple):
    """The `largest` size that fits, and the `next` that the model accepts; either may be None.

    `followers` has the formula that was taken for each size that follows from the others.
    """

    largest: Trial | None
    next: Trial | None
    followers: Mapping[Symbol, Known]


def fit(result: Result, budget: int, names: Sequence[str], at: Mapping[str, int]) -> Fit:
    """Search over one value for all the sizes in `names`, taking memory to grow with it.

    Raises ShapeError if the model accepts no value.
    """
    search = _Search(result, names, at)
    low, high = search.bounds
    if (first := search.accepted(range(low, min(high + 1, low + MAX_DISTANCE)))) is None:
        raise ShapeError(f"the model runs at no {' = '.join(names)}, given the other sizes")
    best, beyond = search.trial(first), None
    if best.bytes > budget:
        return Fit(None, best, search.followers)
    low = first  # every accepted size up to `low` fits, and none above `high`
    while low < high:
        probe = min(2 * low + 1, high) if beyond is None else (low + high + 1) // 2
        size = search.accepted(range(probe, max(low, probe - MAX_DISTANCE), -1))
        if size is None:
            low = probe
        elif (trial := search.trial(size)).bytes <= budget:
            best, low = trial, probe
        else:
            beyond, high = trial, size - 1
    return Fit(best, beyond, search.followers)


class _Search:
    def __init__(self, result: Result, names: Sequence[str], at: Mapping[str, int]) -> None:
        self._result = result
        inputs = symbols_in_order(result.inputs.values())
        self._fixed = read_fixed_sizes(by_own_names(at, result), (*inputs, *result.fresh_symbols))
        self._varied = list(read_fixed_sizes(by_own_names(dict.fromkeys(names, 0), result), inputs))
        for size in self._varied:
            if size in self._fixed:
                raise InputError(f"{size} is to be made largest, so it cannot be given too")
        refuse_unmet(result, self._fixed)
        stated = [statement.condition for statement in (*result.assumptions, *result.requirements)]
        self._conditions = [*stated, *non_negative_sizes(result.inputs)]
        known = {*self._fixed, *self._varied}
        self.followers: dict[Symbol, Known] = {}
        for size in inputs:
            if size not in known and (formula := self._follower(size, known)) is not None:
                self.followers[size] = formula
        facts = facts_of(result)
        for condition in left_at(self._conditions, self._fixed):
            facts.learn(condition)
        bounds = [facts.bounds(size) for size in self._varied]
        self.bounds = (
            max(low or 0 for low, _ in bounds),
            min([MAX_FITTED_SIZE, *(high for _, high in bounds if high is not None)]),
        )

    def _follower(self, size: Symbol, known: set[Symbol]) -> Known | None:
        """The formula that a size is required to equal or to reach, such as a mask's length.

        From `total >= past + seq or total == 1`, it is `past + seq`.
        """
        found: list[tuple[bool, bool, Known]] = []
        for whole in self._conditions:
            for option in whole.args if type(whole) is Or else (whole,):
                if isinstance(option, Comparison) and type(option) is not NonZero:
                    rest = replaced(option.operand, {size: 0})
                    sign = option.operand - rest
                    is_equality = type(option) is Zero
                    if sign is size or (is_equality and -sign is size):
                        formula = -rest if sign is size else rest
                        if symbols_in(formula) and symbols_in(formula) <= known:
                            varies = not symbols_in(formula).isdisjoint(self._varied)
                            found.append((varies, is_equality, formula))
        return max(found, key=lambda option: option[:2])[2] if found else None

    def _sizes(self, value: int) -> dict[Symbol, int]:
        sizes = self._fixed | dict.fromkeys(self._varied, value)
        by_name = {symbol.name: size for symbol, size in sizes.items()}
        return sizes | {s: value_at(formula, by_name) for s, formula in self.followers.items()}

    def accepted(self, values: range) -> int | None:
        """The first value at which the model runs, for some choice of the sizes not given."""
        for value in values:
            with suppress(ArithmeticError):
                sizes = self._sizes(value)
                settled = [c for c in self._conditions if c.symbols <= sizes.keys()]
                by_name = {symbol.name: size for symbol, size in sizes.items()}
                if all(n >= 0 for s, n in sizes.items() if s.is_size) and holds_at(
                    settled, by_name
                ):
                    left: tuple[Condition, ...] = left_at(self._conditions, sizes)
                    if FALSE not in left and find_sizes(left) is not None:
                        return value
        return None

    def trial(self, value: int) -> Trial:
        """Each fresh size that is not given is taken at its upper bound."""
        sizes = self._sizes(value)
        memory = peak_memory(self._result, sizes)
        for symbol, source in self._result.fresh_symbols.items():
            if symbol not in sizes and isinstance(high := replaced(source.high, sizes), int):
                sizes[symbol] = max(high, 0)
        totals = [replaced(peak.bytes + memory.weights, sizes) for peak in memory.peaks]
        if missing := sorted(map(str, frozenset().union(*map(symbols_in, totals)))):
            raise InputError(f"the memory also depends on {', '.join(missing)}; give it with --at")
        known = [total for total in totals if not isinstance(total, Unknown)]
        return Trial(value, max(known, default=replaced(memory.weights, sizes)), memory)
