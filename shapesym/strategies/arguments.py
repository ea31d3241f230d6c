"""Checking a strategy's arguments when it is called, and not when it is first drawn from."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, TypeAlias

from shapesym.dims import Symbol, dim
from shapesym.errors import InputError

Symbols: TypeAlias = str | Iterable[str | Symbol]

DEFAULT_SYMBOLS: Final = ("n", "m", "k")


def as_symbols(sources: Symbols) -> tuple[Symbol, ...]:
    """Symbols from a string such as `"n signed(i) ends[0]"`, or from a list of them."""
    found: dict[Symbol, None] = {}
    for source in sources.replace(",", " ").split() if isinstance(sources, str) else sources:
        if not isinstance(parsed := dim(source), Symbol):
            raise InputError(f"`{source}` is not a symbol")
        found[parsed] = None
    if not found:
        raise InputError("symbols needs at least one symbol")
    return tuple(found)


def check_bound(name: str, value: int, least: int = 0, most: int | None = None) -> None:
    if type(value) is not int:
        raise TypeError(f"{name} must be an int, not {value!r}")
    if value < least or (most is not None and value > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be {allowed}, not {value}")


def check_range(what: str, low: int, high: int) -> None:
    """Check the pair of arguments `min_<what>` and `max_<what>`."""
    check_bound(f"min_{what}", low)
    check_bound(f"max_{what}", high, low)
