"""Guarded tensors, whose rank a condition decides: `float32[4] if n == 1 else float32[n, 4]`.

Such a tensor lists its `cases` as an `if`, `elif`, `else` does: the first whose condition holds is
the real one, and the last has the condition `TRUE`. Its other fields are true in every case, so
code that ignores `cases` sees a tensor of unknown rank. The shape of a guarded tensor is guarded
too, as in `int64[1] = [4] if n == 1 else int64[2] = [n, 4]`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from shapesym.dims import FALSE, TRUE, Condition, Truth
from shapesym.limits import MAX_ALTERNATIVES
from shapesym.values.variants import Case, Tensor, Value, shape_by_cases


def of_cases(cases: Iterable[Case]) -> Tensor:
    """The tensor with these cases, but for those that are never reached. One may be all of it."""
    kept: list[Case] = []
    for test, tensor in cases:
        if test is FALSE:
            continue
        while test is TRUE and kept and kept[-1][1] == tensor:
            kept.pop()
        kept.append((test, tensor))
        if test is TRUE:
            break
    if len(kept) == 1:
        return kept[0][1]
    return Tensor(shape_by_cases(kept), kept[0][1].dtype, cases=kept)


def guarded_by(test: Truth, then: Value, otherwise: Value) -> Tensor | None:
    """`then if test else otherwise`. None if a join says as much, or the cases are too many."""
    if not isinstance(test, Condition) or then == otherwise:
        return None
    first, second = cases_of(then), cases_of(otherwise)
    cases = [*((test & inner, tensor) for inner, tensor in first), *second]
    if not first or not second or len(cases) > MAX_ALTERNATIVES:
        return None
    tensors = [tensor for _, tensor in cases]
    if len({tensor.dtype for tensor in tensors}) > 1:
        return None
    has_data = all(tensor.data is not None or tensor.shape == (0,) for tensor in tensors)
    differ = {tensor.shape if has_data else tensor.rank for tensor in tensors}
    return of_cases(cases) if len(differ) > 1 else None


def cases_of(value: Value) -> Sequence[Case]:
    """A tensor's cases. One of known rank is its own only case, and other values have none."""
    if not isinstance(value, Tensor) or value.optional:
        return ()
    return value.cases or (() if value.shape is None else ((TRUE, value),))


def without_cases(tensor: Tensor) -> Tensor:
    """What is true of a guarded tensor in every case."""
    return Tensor(tensor.shape, tensor.dtype)
