"""What the names of a model's dims stand for."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from shapesym.dims import UNKNOWN, Dim, Expr, Symbol, dim
from shapesym.errors import InputError, LimitError

_PLACEHOLDERS = ("", "?", "-1", "None")  # each use is a size of its own


def input_names(texts: Iterable[str]) -> dict[str, Expr]:
    """The meaning of each name in the inputs: a formula of the other names, or else a symbol."""
    names = {text: Symbol(text) for text in texts if text.strip() not in _PLACEHOLDERS}
    symbols = {s for text, s in names.items() if formula_of(text, names.values()) is None}
    return {text: formula_of(text, symbols) or symbol for text, symbol in names.items()}


def formula_of(text: str, symbols: Collection[Expr]) -> Expr | None:
    """The formula that a name spells, if it is one of these symbols alone."""
    found = spelled(text)
    if not isinstance(found, Expr) or isinstance(found, Symbol):
        return None
    return found if all(symbol in symbols for symbol in found.symbols) else None


def spelled(text: str) -> Dim:
    """A name read as a formula; unknown if it cannot be."""
    if text.isidentifier():
        return Symbol(text)
    try:
        return UNKNOWN if "#" in text else dim(text)  # Python would see a comment
    except (InputError, LimitError):
        return UNKNOWN
