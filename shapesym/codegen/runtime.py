"""The few functions that a generated module carries to read its arguments and to round floats."""

from collections.abc import Iterable

_HELPERS = {
    "_present": """
def _present(inputs):
    for name in INPUTS:
        if inputs.get(name) is None:
            raise ValueError(f"the input {name!r} is missing")
""",
    "_integers": """
def _integers(items, what):
    try:
        return [item.__index__() for item in items]
    except (AttributeError, TypeError):
        raise ValueError(f"{what} must hold integers, but it is {items!r}") from None
""",
    "_axes": """
def _axes(shape, rank, name):
    if shape is None:
        return [None] * (rank or 0)
    sizes = _integers(shape, f"the shape of {name!r}")
    if rank not in (None, len(sizes)):
        raise ValueError(f"{name!r} must have rank {rank}, but its shape is {sizes}")
    if sizes and min(sizes) < 0:
        raise ValueError(f"a size cannot be negative, but the shape of {name!r} is {sizes}")
    return sizes
""",
    "_shapes": """
def _shapes(items, name):
    try:
        shapes = [*items]
    except TypeError:
        shapes = [None]
    if any(shape is None for shape in shapes):
        raise ValueError(f"{name!r} must be a list of shapes, but it is {items!r}")
    return shapes
""",
    "_items": """
def _items(items, count, name):
    shapes = [None] * count if items is None else _shapes(items, name)
    if len(shapes) != count:
        raise ValueError(f"{name!r} must be a list of {count} shapes, but it is {items!r}")
    return shapes
""",
    "_array": '''
def _array(items, rank, axes, name):
    """The number of tensors, and the size that all have on each of the axes."""
    if items is None:
        return [None] * (1 + len(axes))
    shapes = [_axes(shape, rank, name) for shape in _shapes(items, name)]
    found = [len(shapes)]
    for axis in axes:
        sizes = sorted({shape[axis] for shape in shapes})
        if len(sizes) > 1:
            raise ValueError(f"the tensors of {name!r} must agree on axis {axis}, not be {sizes}")
        found.append(sizes[0] if sizes else None)
    return found
''',
    "_flat": """
def _flat(content, count, name):
    items = [content.tolist() if hasattr(content, "tolist") else content]
    while items and all(isinstance(item, (list, tuple)) for item in items):
        items = [inner for item in items for inner in item]
    if len(items) != count:
        raise ValueError(f"{name!r} must have {count} elements, but it is {content!r}")
    return items
""",
    "_elements": """
def _elements(content, count, name):
    if content is None:
        return [None] * count
    return _integers(_flat(content, count, name), repr(name))
""",
    "_reals": """
def _reals(content, count, name):
    if content is None:
        return [None] * count
    try:
        return [item.__float__() for item in _flat(content, count, name)]
    except (AttributeError, OverflowError):
        raise ValueError(f"{name!r} must hold floats, but it is {content!r}") from None
""",
    "_float32": """
def _float32(x):
    if x and not 2.0**-126 <= abs(x) < 2.0**128 - 2.0**103:
        return float("nan")
    split = x * (2.0**29 + 1)  # Veltkamp's splitting rounds to 24 bits
    return split - (split - x)
""",
    "_divide": """
def _divide(x, y):
    return x / y if y else float("nan")
""",
    "_fmin": """
def _fmin(x, y):
    return x if x <= y or x != x else y
""",
    "_fmax": """
def _fmax(x, y):
    return x if x >= y or x != x else y
""",
    "_round": """
def _round(x):
    return float(round(x)) if abs(x) < 2.0**52 else x
""",
    "_sqrt": """
def _sqrt(x):
    if not 0 < x < float("inf"):
        return x if x == 0 else float("nan")
    top, bottom = x.as_integer_ratio()  # x ** 0.5 may be off by a bit
    square = top * bottom << 128
    root = 1 << (square.bit_length() + 1) // 2
    while root * root > square:
        root = (root + square // root) // 2
    return (2 * root + (root * root != square)) / (bottom << 65)
""",
    "_int": """
def _int(x):
    return int(x) if abs(x) < 2.0**62 else None
""",
}


def helper_sources(called: Iterable[str]) -> list[str]:
    """The source of these helpers, and of those that they call in turn."""
    needed = set(called)
    for name in reversed(_HELPERS):  # each calls only those before it
        if name in needed:
            needed.update(other for other in _HELPERS if f"{other}(" in _HELPERS[name])
    return [source.strip() for name, source in _HELPERS.items() if name in needed]
