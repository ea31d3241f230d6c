"""Questions about the shapes of two tensors. Each answer is True, False or None for unknown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from shapesym.dims import UNKNOWN, Dim, all_of, eq, product
from shapesym.errors import InputError, LimitError
from shapesym.facts import Facts
from shapesym.facts.context import facts_or_new
from shapesym.values.variants import Tensor, TensorList, Value, require_values


def same_shape(a: Value, b: Value, facts: Facts | None = None) -> bool | None:
    """Whether two tensors, or two lists item by item, have the same shape."""
    require_values("same_shape", a, b)
    facts = facts_or_new(facts)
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
    with suppress(LimitError):
        equalities = list(map(eq, a.shape, b.shape))
        if any(facts.decide(equality) is False for equality in equalities):
            return False
        return facts.decide(all_of(*equalities))
    return None


def same_count(a: Value, b: Value, facts: Facts | None = None) -> bool | None:
    """Whether two tensors have the same number of elements."""
    require_values("same_count", a, b)
    if not isinstance(a, Tensor) or not isinstance(b, Tensor):
        return None
    if a.shape is None or b.shape is None:
        return same_shape(a, b, facts)
    return same_product(a, range(len(a.shape)), b, range(len(b.shape)), facts)


def same_product(
    a: Value, a_axes: Iterable[int], b: Value, b_axes: Iterable[int], facts: Facts | None = None
) -> bool | None:
    """Whether the sizes of some axes of `a` multiply to the same as those of some axes of `b`."""
    require_values("same_product", a, b)
    facts = facts_or_new(facts)
    left, right = _sizes(a, a_axes), _sizes(b, b_axes)
    shared = left & right
    del shared[UNKNOWN]

    def decide(x: Counter[Dim], y: Counter[Dim]) -> bool | None:
        with suppress(LimitError):
            return facts.decide(eq(product(x.elements()), product(y.elements())))
        return None

    # Dims on both sides need no multiplying out to show that the products are the same.
    return True if shared and decide(left - shared, right - shared) else decide(left, right)


def _sizes(value: Value, axes: Iterable[int]) -> Counter[Dim]:
    if not isinstance(value, Tensor) or value.shape is None:
        return Counter([UNKNOWN])
    try:
        return Counter(value.shape[axis] for axis in axes)
    except IndexError:
        raise InputError(f"an axis is out of range for {value}") from None
