"""PyTorch's dtypes by name, and its promotion of them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from itertools import product
from typing import NamedTuple, TypeAlias

import torch

from shapesym import Tensor


class Number(NamedTuple):
    """A Python number where a tensor could stand. In promotion, only its kind counts."""

    tensor: Tensor


Operand: TypeAlias = Tensor | Number


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def default_float() -> str:
    return name_of(torch.get_default_dtype())


def literal(number: complex) -> Tensor:
    """A Python number as a scalar."""
    if isinstance(number, complex):
        return Tensor((), "complex128")
    dtype = "bool" if isinstance(number, bool) else "int64" if isinstance(number, int) else None
    return Tensor((), dtype or "float64", [number])


def tensor_of(operand: Operand) -> Tensor:
    return operand.tensor if isinstance(operand, Number) else operand


def is_integral(dtype: str | None) -> bool:
    return dtype is not None and dtype.startswith(("bool", "int", "uint"))


def floating(dtype: str | None) -> str | None:
    """The dtype of a function such as the sine."""
    return default_float() if is_integral(dtype) else dtype


def real(dtype: str | None) -> str | None:
    """The dtype of a magnitude."""
    parts = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
    return dtype and parts.get(dtype, dtype)


def common(dtypes: Iterable[str | None]) -> str | None:
    """The least dtype that holds all of some; None if there is none or one is unknown."""
    distinct = set(dtypes)
    if len(distinct) <= 1 or None in distinct:
        return distinct.pop() if len(distinct) == 1 else None
    try:
        return name_of(reduce(torch.promote_types, [getattr(torch, str(d)) for d in distinct]))
    except RuntimeError:  # PyTorch does not promote its float8 and wide unsigned types
        return None


def promoted(*operands: Operand) -> str | None:
    """`torch.result_type`: scalar tensors, and then numbers, count only if of a higher kind."""
    dtypes = [_dtype_in_promotion(operand) for operand in operands]
    if None in dtypes:
        return None
    results = {_by_priority(dtypes, levels) for levels in product(*map(_priorities, operands))}
    return results.pop() if len(results) == 1 else None


def _dtype_in_promotion(operand: Operand) -> str | None:
    if isinstance(operand, Tensor):
        return operand.dtype
    dtype = operand.tensor.dtype
    return dtype if is_integral(dtype) else default_float() if dtype == "float64" else None


def _priorities(operand: Operand) -> tuple[int, ...]:
    if isinstance(operand, Number):
        return (2,)
    return (0, 1) if operand.shape is None else (0,) if operand.shape else (1,)


def _kind(dtype: str) -> int:
    return 0 if dtype == "bool" else 1 if is_integral(dtype) else 2 if real(dtype) == dtype else 3


def _by_priority(dtypes: list[str | None], levels: tuple[int, ...]) -> str | None:
    result = None
    for level in sorted(set(levels)):
        dtype = common(d for d, own in zip(dtypes, levels, strict=True) if own == level)
        if dtype is None or (result and _kind(result) < _kind(dtype) == 3):
            return None
        if result is None or _kind(dtype) > _kind(result):
            result = dtype
    return result
