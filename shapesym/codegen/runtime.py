"""The few functions that a generated module carries to read its arguments."""

HELPERS = {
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
        return [None] * rank
    sizes = _integers(shape, f"the shape of {name!r}")
    if len(sizes) != rank:
        raise ValueError(f"{name!r} must have rank {rank}, but its shape is {sizes}")
    if sizes and min(sizes) < 0:
        raise ValueError(f"a size cannot be negative, but the shape of {name!r} is {sizes}")
    return sizes
""",
    "_items": """
def _items(items, count, name):
    if items is None:
        return [None] * count
    if len(items) != count or any(shape is None for shape in items):
        raise ValueError(f"{name!r} must be a list of {count} shapes, but it is {items!r}")
    return items
""",
    "_array": '''
def _array(items, rank, axes, name):
    """The number of tensors, and the size that all have on each of the axes."""
    found = [None if items is None else len(items)]
    items = [_axes(shape, rank, name) for shape in items or () if rank is not None]
    for axis in axes:
        sizes = sorted({shape[axis] for shape in items})
        if len(sizes) > 1:
            raise ValueError(f"the tensors of {name!r} must agree on axis {axis}, not be {sizes}")
        found.append(sizes[0] if sizes else None)
    return found
''',
    "_elements": """
def _elements(content, count, name):
    if content is None:
        return [None] * count
    items = [content.tolist() if hasattr(content, "tolist") else content]
    while items and all(isinstance(item, (list, tuple)) for item in items):
        items = [inner for item in items for inner in item]
    if len(items) != count:
        raise ValueError(f"{name!r} must have {count} elements, but it is {content!r}")
    return _integers(items, repr(name))
""",
}
NEEDS = {"_axes": ["_integers"], "_elements": ["_integers"], "_array": ["_axes", "_integers"]}
