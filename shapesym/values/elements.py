"""What one element of a tensor's symbolic data can be, and the dtypes that hold them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Final, TypeAlias

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Formula, Known, Symbol, Unknown
from shapesym.dims.floats import (
    SIGNIFICAND_BITS as SIGNIFICAND_BITS,
    Float,
    map_formulas,
    nearest_float,
)
from shapesym.dims.parsing import condition, formula
from shapesym.errors import InputError

INTEGER_RANGES: Final = {
    **{f"int{n}": (-(1 << n - 1), (1 << n - 1) - 1) for n in (2, 4, 8, 16, 32, 64)},
    **{f"uint{n}": (0, (1 << n) - 1) for n in (2, 4, 8, 16, 32, 64)},
}


@dataclass(frozen=True, slots=True)
class Ratio:
    """A float that depends on sizes: `numerator / denominator`, with a positive denominator.

    That holds where `provided` does, which says that the sizes are small enough. It becomes an
    assumption only once a shape depends on the float. If `rounded`, the float is only near the
    ratio, but lies on the same side of every integer.
    """

    numerator: Known
    denominator: Known = 1
    provided: Condition = TRUE
    rounded: bool = False


# Integer tensors hold dims, bool tensors conditions, float tensors the other three.
Element: TypeAlias = Dim | Condition | Fraction | Float | Ratio


def element(source: Any, dtype: str | None) -> Element:
    """An element from what a user gives: a number, a bool, a string or a formula."""
    if isinstance(source, (Fraction, Float, Ratio, Unknown)):
        return source
    if source is None:
        return UNKNOWN
    if hasattr(source, "item"):  # a NumPy scalar
        source = source.item()
    if dtype in INTEGER_RANGES and isinstance(source, (bool, float)):
        if source % 1:
            raise InputError(f"a tensor of {dtype} cannot hold {source}")
        return int(source)
    if isinstance(source, bool) or (dtype == "bool" and isinstance(source, int)):
        return TRUE if source else FALSE
    if isinstance(source, float):
        return _as_float(source, dtype)
    parsed = formula(source)
    if dtype == "bool" and isinstance(parsed, Symbol) and parsed.index is not None:
        return condition(parsed)
    if dtype in SIGNIFICAND_BITS and not isinstance(parsed, (Condition, Unknown)):
        return _as_float(parsed, dtype) if isinstance(parsed, int) else Ratio(parsed)
    return parsed


def _as_float(number: float, dtype: str | None) -> Fraction | Unknown:
    """A number as a dtype holds it. Libraries round to bfloat16 differently, so that is unknown."""
    held = nearest_float(number, dtype)
    return UNKNOWN if held is None or (dtype == "bfloat16" and held != number) else held


def is_symbolic(item: Element) -> bool:
    """Whether an element depends on symbols."""
    return isinstance(item, (Float, Ratio)) or (isinstance(item, Formula) and bool(item.symbols))


def map_element(item: Element, change: Callable[[Any], Any]) -> Element:
    """Apply `change` to the formulas in an element."""
    if isinstance(item, (Formula, Float)):
        changed: Element = map_formulas(item, change)
        return changed
    if not isinstance(item, Ratio):
        return item
    parts = (item.numerator, item.denominator)
    numerator, denominator = (part if isinstance(part, int) else change(part) for part in parts)
    provided = change(item.provided)
    if UNKNOWN in (numerator, denominator, provided) or provided is FALSE or denominator == 0:
        return UNKNOWN
    if isinstance(numerator, int) and isinstance(denominator, int) and provided is TRUE:  # noqa: SIM102
        if not item.rounded:
            return Fraction(numerator, denominator)
    return Ratio(numerator, denominator, provided, item.rounded)
