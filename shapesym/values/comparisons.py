"""Questions about the shapes of two tensors. Each answer is True, False or None for unknown."""

from __future__ import annotations

from collections.abc import Iterable

from shapesym.dims import UNKNOWN, Dim, all_of, eq, product
from shapesym.errors import InputError, LimitError
from shapesym.facts import Facts
from shapesym.values.variants import Tensor, TensorList, Value


def same_shape(a: Value, b: Value, facts: Facts | None = None) -> bool | None:
    """Whether two tensors, or two lists item by item, have the same shape."""
    facts = facts or Facts()
    if isinstance(a, TensorList) and isinstance(b, TensorList):
        if len(a.items) != len(b.items):
            return False
        verdicts = [same_shape(x, y, facts) for x, y in zip(a.items, b.items, strict=True)]
        return False if False in verdicts else None if None in verdicts else True
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return None
    if a.shape is None or b.shape is None:
        return True if a.shape_name is not None and a.shape_name is b.shape_name else None
    if len(a.shape) != len(b.shape):
        return False
    equalities = list(map(eq, a.shape, b.shape))
    if any(facts.decide(equality) is False for equality in equalities):
        return False
    return facts.decide(all_of(*equalities))


def same_count(a: Tensor, b: Tensor, facts: Facts | None = None) -> bool | None:
    """Whether two tensors have the same number of elements."""
    if a.shape is None or b.shape is None:
        return same_shape(a, b, facts)
    return same_product(a, range(len(a.shape)), b, range(len(b.shape)), facts)


def same_product(
    a: Tensor, a_axes: Iterable[int], b: Tensor, b_axes: Iterable[int], facts: Facts | None = None
) -> bool | None:
    """Whether the sizes of some axes of `a` multiply to the same as those of some axes of `b`."""
    try:
        return (facts or Facts()).decide(eq(_product(a, a_axes), _product(b, b_axes)))
    except LimitError:
        return None


def _product(tensor: Tensor, axes: Iterable[int]) -> Dim:
    if tensor.shape is None:
        return UNKNOWN
    try:
        return product([tensor.shape[axis] for axis in axes])
    except IndexError:
        raise InputError(f"an axis is out of range for {tensor}") from None
