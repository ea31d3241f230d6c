"""PyTorch's dtypes by name, and its promotion of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.utils._python_dispatch import _disable_current_modes

from shapesym import UNKNOWN, Expr, Tensor

_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


class Number(NamedTuple):
    """A Python number where a tensor could stand. In promotion, only its kind counts."""

    tensor: Tensor


Operand: TypeAlias = Tensor | Number


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def item_size(dtype: str) -> int:
    return int(getattr(torch, dtype).itemsize)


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
    return dtype and _PARTS.get(dtype, dtype)


def complex_of(dtype: str | None) -> str | None:
    """The dtype of a spectrum."""
    return next((whole for whole, part in _PARTS.items() if part == real(floating(dtype))), None)


def shared(*tensors: Tensor | None) -> str | None:
    """The dtype of operands that agree. Kernels treat a mix in too many ways to tell."""
    dtypes = {x.dtype for x in tensors if x is not None}
    return dtypes.pop() if len(dtypes) == 1 else None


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
    if dtype == "complex128":
        return complex_of(default_float())
    return default_float() if dtype == "float64" else dtype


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
        if dtype is None:
            return None
        if result and (_kind(result), _kind(dtype)) == (2, 3):
            if (result := complex_of(result)) is None:
                return None
        elif result is None or _kind(dtype) > _kind(result):
            result = dtype
    return result


@contextmanager
def outside_modes() -> Iterator[None]:
    """Run real kernels, even for a caller that is tracing, as a `torch.compile` backend is."""
    with (
        _disable_current_modes(),
        torch._C.DisableTorchFunction(),
        torch.autocast("cpu", enabled=False),
    ):
        yield


def kernel_dtypes(overload: Any, arguments: Mapping[str, Any]) -> list[str | None]:
    """The dtype of each result of an elementwise operator, from a run on single elements.

    Such operators follow too many rules of promotion to list, but none looks at sizes or data.
    """

    def example(value: Any, rank_if_unknown: int) -> Any:
        if isinstance(value, Number):
            return example(value.tensor, 0).item()
        if isinstance(value, Tensor):
            shape = [1] * (rank_if_unknown if value.shape is None else len(value.shape))
            return torch.ones(shape, dtype=getattr(torch, str(value.dtype)), device="cpu")
        return 1 if isinstance(value, Expr) or value is UNKNOWN else value

    def run(ranks: tuple[int, ...]) -> list[str | None]:
        results = overload(
            **dict(zip(arguments, map(example, arguments.values(), ranks), strict=True))
        )
        return [name_of(x.dtype) for x in (results if isinstance(results, tuple) else [results])]

    ranks = [
        (0, 1) if isinstance(x, Tensor) and x.shape is None else (0,) for x in arguments.values()
    ]
    try:
        with outside_modes():
            first, *others = map(run, product(*ranks))
        if all(other == first for other in others):
            return first
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        pass  # a dtype is unknown, or the CPU has no kernel for it
    return [None] * len(overload._schema.returns)
