"""The operations that compilers write and that need no node of their own.

Each is built from `//`, `%` and conditionals, so the prover and the simplifier know them all.
"""

from __future__ import annotations

import re

from shapesym.dims.nodes import TRUE, Condition, Known
from shapesym.dims.normal_form import choose, floor_divide, greatest, is_non_negative, remainder
from shapesym.dims.polynomial import combine
from shapesym.errors import LimitError, UndefinedError
from shapesym.limits import MAX_SIZE


def absolute(dim: Known) -> Known:
    return greatest((dim, -dim))


def as_integer(item: Known | Condition) -> Known:
    """A dim as it is, and a condition as 1 or 0."""
    return choose(item, 1, 0) if isinstance(item, Condition) else item


def ceiling_divide(dividend: Known, divisor: Known) -> Known:
    if divisor == 0:
        raise UndefinedError(f"{dividend} is divided by zero")
    if is_non_negative(divisor) is TRUE:
        return floor_divide(dividend + divisor - 1, divisor)
    return -floor_divide(-dividend, divisor)


def truncating_divide(dividend: Known, divisor: Known) -> Known:
    """The quotient rounded towards zero, as in C."""
    down, up = floor_divide(dividend, divisor), -floor_divide(-dividend, divisor)
    return choose(_same_sign(dividend, divisor), down, up)


def truncating_remainder(dividend: Known, divisor: Known) -> Known:
    """The remainder with the sign of the dividend, as in C."""
    down, up = remainder(dividend, divisor), -remainder(-dividend, divisor)
    return choose(_same_sign(dividend, divisor), down, up)


def _same_sign(a: Known, b: Known) -> Condition:
    first, second = is_non_negative(a), is_non_negative(b)
    return (first & second) | (~first & ~second)


def shift_left(dim: Known, count: object) -> Known:
    return dim * _power_of_two(count)


def shift_right(dim: Known, count: object) -> Known:
    return floor_divide(dim, _power_of_two(count))


def _power_of_two(count: object) -> int:
    if type(count) is not int or count < 0:
        raise TypeError(f"a shift count must be a constant that is at least 0, not {count}")
    if count > MAX_SIZE // 2:
        raise LimitError(f"a number has more than {MAX_SIZE // 2} bits")
    return 1 << count


def bitwise_and(a: Known, b: object) -> Known:
    """`a & b` in two's complement, where one is a constant.

    Each run of ones in the mask is a digit: `x & 0b1100` is `x // 4 % 4 * 4`.
    """
    if type(b) is not int:
        if type(a) is not int:
            raise TypeError(f"a mask must be a constant, not {b}")
        return bitwise_and(b, a)  # type: ignore[arg-type]
    if b < 0:
        ones = ~b
        if ones & (ones + 1) == 0:
            return floor_divide(a, -b) * -b
        return a - bitwise_and(a, ones)
    runs = [(1 << run.start(), 1 << len(run[0])) for run in re.finditer("1+", f"{b:b}"[::-1])]
    return combine((remainder(floor_divide(a, unit), radix), unit) for unit, radix in runs)


def bitwise_or(a: Known, b: Known) -> Known:
    return a + b - bitwise_and(a, b)


def bitwise_xor(a: Known, b: Known) -> Known:
    return a + b - 2 * bitwise_and(a, b)
