"""What one element of a tensor's symbolic data can be, and the dtypes that hold them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import isfinite
from typing import Any, Final, TypeAlias

from shapesym.dims import FALSE, TRUE, UNKNOWN, Condition, Dim, Formula, Known, Symbol, Unknown
from shapesym.dims.parsing import condition, formula
from shapesym.errors import InputError

INTEGER_RANGES: Final = {
    **{f"int{n}": (-(1 << n - 1), (1 << n - 1) - 1) for n in (2, 4, 8, 16, 32, 64)},
    **{f"uint{n}": (0, (1 << n) - 1) for n in (2, 4, 8, 16, 32, 64)},
}
SIGNIFICAND_BITS: Final = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}
MAX_EXPONENTS: Final = {"bfloat16": 127, "float16": 15, "float32": 127, "float64": 1023}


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


# Integer tensors hold dims, bool tensors conditions, float tensors fractions and ratios.
Element: TypeAlias = Dim | Condition | Fraction | Ratio


def element(source: Any, dtype: str | None) -> Element:
    """An element from what a user gives: a number, a bool, a string or a formula."""
    if isinstance(source, (Fraction, Ratio, Unknown)):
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


def nearest_float(number: float | Fraction, dtype: str | None) -> Fraction | None:
    """A number rounded as IEEE 754 does, to the nearest with ties to even. None if not finite.

    Any dtype that is not in `SIGNIFICAND_BITS` counts as float64.
    """
    if isinstance(number, float) and not isfinite(number):
        return None
    dtype = dtype if dtype is not None and dtype in SIGNIFICAND_BITS else "float64"
    exact, most = Fraction(number), MAX_EXPONENTS[dtype]
    top, bottom = abs(exact.numerator), exact.denominator
    exponent = top.bit_length() - bottom.bit_length()
    if top << max(-exponent, 0) < bottom << max(exponent, 0):
        exponent -= 1
    last_bit = max(exponent, 1 - most) + 1 - SIGNIFICAND_BITS[dtype]  # fixed among the subnormals
    if (top << max(-last_bit, 0)) % (bottom << max(last_bit, 0)):
        unit = Fraction(2) ** last_bit
        exact = round(exact / unit) * unit
    return exact if abs(exact) < 2 << most else None


def _as_float(number: float, dtype: str | None) -> Fraction | Unknown:
    """A number as a dtype holds it. Libraries round to bfloat16 differently, so that is unknown."""
    held = nearest_float(number, dtype)
    return UNKNOWN if held is None or (dtype == "bfloat16" and held != number) else held


def is_symbolic(item: Element) -> bool:
    """Whether an element depends on symbols."""
    return isinstance(item, Ratio) or (isinstance(item, Formula) and bool(item.symbols))


def map_element(item: Element, change: Callable[[Any], Any]) -> Element:
    """Apply `change` to the formulas in an element."""
    if isinstance(item, Formula):
        changed: Element = change(item)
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
