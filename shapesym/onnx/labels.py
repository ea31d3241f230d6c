"""What the labels of a model's dims, its `dim_param`s, stand for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import NamedTuple, TypeGuard

from shapesym.dims import UNKNOWN, Condition, Dim, Expr, Known, Symbol, dim, ge
from shapesym.dims.broadcasting import can_broadcast
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.engine import Result
from shapesym.errors import InputError, LimitError, UndefinedError
from shapesym.facts.prover import entails
from shapesym.limits import THOROUGH
from shapesym.values import clear_data, free_symbols

_NO_NAMES = ("", "?", "-1", "None")
# These say only that an axis is dynamic. On a single axis such a word still serves as a name.
_PLACEHOLDER = re.compile(
    r"[\W_]+|(dyn|dynamic|unk|unknown|undefined|unspecified|var|variable|any|none|null)"
    r"([ _-]?(dim|dims|dimension|size|axis|axes|shape))?",
    re.IGNORECASE,
)


def input_names(texts: Iterable[str]) -> dict[str, Dim]:
    """What the label of each axis of the inputs spells: a formula of the others, or a symbol.

    A label is left out if each of its uses is a size of its own.
    """
    names = {
        text: Symbol(text)
        for text, uses in Counter(texts).items()
        if text.strip() not in _NO_NAMES and (uses == 1 or not _PLACEHOLDER.fullmatch(text.strip()))
    }
    every = set(names.values())
    plain = {symbol for text, symbol in names.items() if formula_of(text, every) is UNKNOWN}
    formulas = {text: formula_of(text, plain) for text in names}
    return {text: names[text] if found is UNKNOWN else found for text, found in formulas.items()}


def formula_of(text: str, symbols: Set[Symbol]) -> Dim:
    """The formula that a name spells, if it has only these symbols; else unknown."""
    found = spelled(text)
    return found if is_formula(found) and found.symbols <= symbols else UNKNOWN


def is_formula(size: Dim) -> TypeGuard[Expr]:
    return isinstance(size, Expr) and not isinstance(size, Symbol)


def spelled(text: str) -> Dim:
    """A name read as a formula; unknown if it cannot be."""
    if text.isidentifier():
        return Symbol(text)
    try:
        return UNKNOWN if "#" in text else dim(text)  # Python would see a comment
    except (InputError, LimitError):
        return UNKNOWN


class Claim(NamedTuple):
    """A label such as `past + 1` on an input. Until it is borne out, its axis has a `symbol`."""

    label: str
    formula: Known
    symbol: Symbol
    input: str
    axis: int

    def warning(self) -> str:
        return (
            f"axis {self.axis} of {self.input!r} is labelled {self.label!r}, which the graph does"
            f" not bear out, so it is called {self.symbol}; if the label is right, repeat it with"
            " --input (inputs=)"
        )


def borne_out(claims: Iterable[Claim], result: Result) -> Iterator[Claim]:
    """The claims that an analysis without them supports.

    The graph must require the axis to match the formula, by being equal to it, broadcasting with
    it or covering it, and the formula must leave all other sizes as free as they were. Given
    `mask == past + seq or mask == 1`, that holds of `past + seq`. It does not hold of `past + 1`,
    which would leave only `seq == 1 or past == 0`.
    """
    known = tuple(s.condition for s in (*result.assumptions, *result.requirements))
    sizes = frozenset().union(*(free_symbols(clear_data(x)) for x in result.inputs.values()))
    # Many requirements exempt empty inputs, which says nothing against a label.
    non_empty = [ge(size, 1) for size in sorted(sizes - result.may_be_empty, key=str)]
    for claim in claims:
        with suppress(LimitError, UndefinedError):
            size, formula = claim.symbol, claim.formula
            matches = (can_broadcast(size, formula), known_condition(ge(size, formula)))
            with_label = tuple(map(Substitution({size: formula}), known))
            usual = (*known, *map(known_condition, non_empty))
            if any(entails(usual, match, THOROUGH) for match in matches) and _follow(
                known, [*with_label, known_condition(ge(formula, 0))]
            ):
                known = with_label
                yield claim


def _follow(premises: tuple[Condition, ...], conclusions: Iterable[Condition]) -> bool:
    return all(entails(premises, conclusion, THOROUGH) for conclusion in conclusions)
