"""What the labels of a model's dims, its `dim_param`s, stand for."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import TypeGuard

from shapesym.dims import UNKNOWN, Dim, Expr, Symbol, dim
from shapesym.errors import InputError, LimitError

_PLACEHOLDERS = ("", "?", "-1", "None")  # each use is a size of its own


def input_names(texts: Iterable[str]) -> dict[str, Dim]:
    """The meaning of each name in the inputs: a formula of the other names, or else a symbol."""
    names = {text: Symbol(text) for text in texts if text.strip() not in _PLACEHOLDERS}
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
