"""Python's own evaluation of a formula's text: an oracle that knows nothing of the normal form."""

import itertools
from functools import lru_cache

from shapesym.dims.traversal import value_at

SYMBOLS = ("n", "m", "t[0]")
BOX = [
    dict(zip(SYMBOLS, point, strict=True))
    for point in itertools.product((0, 1, 2, 3, 4, 7, 12), (0, 1, 2, 5, 8), (-5, -1, 0, 1, 3))
]


def broadcast(*sizes):
    others = set(sizes) - {1}
    if len(others) > 1:
        raise ArithmeticError(f"{sizes} do not broadcast")
    return others.pop() if others else 1


@lru_cache(256)
def _function(text):
    return eval(f"lambda n, m, t: {text}", {"broadcast": broadcast})


def python_value(text, sizes):
    """The value of a text over `SYMBOLS`, or None where it has none."""
    try:
        return _function(text)(sizes["n"], sizes["m"], [sizes["t[0]"]])
    except ArithmeticError:
        return None


def value(formula, sizes):
    """shapesym's value of a formula, or None where it has none."""
    try:
        return value_at(formula, sizes)
    except ArithmeticError:
        return None


def values_of(text, points):
    """Each point at which a text has a value, with that value."""
    found = ((sizes, python_value(text, sizes)) for sizes in points)
    return [(sizes, expected) for sizes, expected in found if expected is not None]


def meeting(conditions, points):
    """The points at which all conditions are true."""
    return [sizes for sizes in points if all(value(c, sizes) for c in conditions)]


def around(sizes):
    """A point, its neighbours and the box: where facts that were fitted to it may hold too."""
    steps = itertools.product((0, 1, -1, 2), repeat=len(SYMBOLS))
    near = [{s: sizes[s] + d for s, d in zip(SYMBOLS, step, strict=True)} for step in steps]
    return [point for point in near if point["n"] >= 0 and point["m"] >= 0] + BOX
