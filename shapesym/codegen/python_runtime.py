"""The functions that a generated Python module carries to read its arguments and round floats.

They are copied without their annotations, so they use only builtins and those above them.
"""

from typing import Any


def _present(inputs: dict[str, Any], names: tuple[str, ...]) -> None:
    for name in names:
        if inputs.get(name) is None:
            raise ValueError(f"the input {name!r} is missing")


def _integers(items: Any, what: str) -> list[Any]:
    try:
        return [item.__index__() for item in items]
    except (AttributeError, TypeError):
        raise ValueError(f"{what} must hold integers, but it is {items!r}") from None


def _axes(shape: Any, rank: int | None, name: str) -> list[Any]:
    if shape is None:
        return [None] * (rank or 0)
    sizes = _integers(shape, f"the shape of {name!r}")
    if rank not in (None, len(sizes)):
        raise ValueError(f"{name!r} must have rank {rank}, but its shape is {sizes}")
    if sizes and min(sizes) < 0:
        raise ValueError(f"a size cannot be negative, but the shape of {name!r} is {sizes}")
    return sizes


def _shapes(items: Any, name: str) -> list[Any]:
    try:
        shapes = [*items]
    except TypeError:
        shapes = [None]
    if any(shape is None for shape in shapes):
        raise ValueError(f"{name!r} must be a list of shapes, but it is {items!r}")
    return shapes


def _items(items: Any, count: int, name: str) -> list[Any]:
    shapes = [None] * count if items is None else _shapes(items, name)
    if len(shapes) != count:
        raise ValueError(f"{name!r} must be a list of {count} shapes, but it is {items!r}")
    return shapes


def _array(items: Any, rank: int | None, axes: list[int], name: str) -> list[Any]:
    """The number of tensors, and the size that all have on each of the axes."""
    if items is None:
        return [None] * (1 + len(axes))
    shapes = [_axes(shape, rank, name) for shape in _shapes(items, name)]
    found = []
    for axis in axes:
        sizes = sorted({shape[axis] for shape in shapes})
        if len(sizes) > 1:
            raise ValueError(f"the tensors of {name!r} must agree on axis {axis}, not be {sizes}")
        found.append(sizes[0] if sizes else None)
    return [len(shapes), *found]


def _flat(content: Any, count: int, name: str) -> list[Any]:
    items = [content.tolist() if hasattr(content, "tolist") else content]
    while items and all(isinstance(item, (list, tuple)) for item in items):
        items = [inner for item in items for inner in item]
    if len(items) != count:
        raise ValueError(f"{name!r} must have {count} elements, but it is {content!r}")
    return items


def _elements(content: Any, count: int, name: str) -> list[Any]:
    if content is None:
        return [None] * count
    return _integers(_flat(content, count, name), repr(name))


def _reals(content: Any, count: int, name: str) -> list[Any]:
    if content is None:
        return [None] * count
    try:
        return [item.__float__() for item in _flat(content, count, name)]
    except (AttributeError, OverflowError):
        raise ValueError(f"{name!r} must hold floats, but it is {content!r}") from None


def _float32(x: float) -> float:
    if x and not 2.0**-126 <= abs(x) < 2.0**128 - 2.0**103:
        return float("nan")
    split = x * (2.0**29 + 1)  # Veltkamp's splitting rounds to 24 bits
    return split - (split - x)


def _divide(x: float, y: float) -> float:
    return x / y if y else float("nan")


def _fmin(x: float, y: float) -> float:
    return x if x <= y or x != x else y


def _fmax(x: float, y: float) -> float:
    return x if x >= y or x != x else y


def _round(x: float) -> float:
    return float(round(x)) if abs(x) < 2.0**52 else x


def _sqrt(x: float) -> float:
    if not 0 < x < float("inf"):
        return x if x == 0 else float("nan")
    top, bottom = x.as_integer_ratio()  # x ** 0.5 may be off by a bit
    square = top * bottom << 128
    root = 1 << (square.bit_length() + 1) // 2
    while root * root > square:
        root = (root + square // root) // 2
    return (2 * root + (root * root != square)) / (bottom << 65)


def _int(x: float) -> int | None:
    return int(x) if abs(x) < 2.0**62 else None
