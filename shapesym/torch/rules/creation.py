"""Operators that make a tensor from sizes."""

from __future__ import annotations

from collections.abc import Callable
from math import factorial
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor, le, ops
from shapesym.ops import cast
from shapesym.rules import axis_size, product, ranked, sizes
from shapesym.torch.dtypes import (
    Number,
    Operand,
    complex_of,
    default_float,
    literal,
    promoted,
    real,
    tensor_of,
)
from shapesym.torch.tables import AtenRules, broadcast, converted

rules = AtenRules()
_ZERO, _ONE = Number(literal(0)), Number(literal(1))


def _filled(content: Operand) -> Callable[..., Tensor]:
    def rule(
        facts: Facts,
        *,
        size: list[Dim],
        self: Tensor | None = None,
        fill_value: Operand | None = None,
        dtype: str | None = None,
    ) -> Tensor:
        if dtype is None:
            dtype = self.dtype if self else promoted(fill_value) if fill_value else default_float()
        return ops.full(facts, size, converted(facts, fill_value or content, dtype))

    return rule


@rules.aten("empty_like zeros_like ones_like full_like rand_like randn_like randint_like")
def like(facts: Facts, x: Tensor, *, dtype: str | None = None) -> Tensor:
    return x.like(dtype or x.dtype)


@rules.aten("arange")
def arange(
    facts: Facts,
    *,
    end: Number,
    start: Number = _ZERO,
    step: Number = _ONE,
    dtype: str | None = None,
) -> Tensor:
    bounds = [tensor_of(number) for number in (start, end, step)]
    is_whole = all(bound.dtype == "int64" for bound in bounds)
    dtype = dtype or promoted(start, end, step)
    if not is_whole and dtype in ("int64", None):  # kernels round the bounds before or after
        return Tensor([UNKNOWN], dtype)
    exact = bounds if is_whole else [cast(facts, bound, "float64") for bound in bounds]
    return converted(facts, ops.arange(facts, *exact), dtype)


@rules.aten("linspace logspace")
def linspace(facts: Facts, start: Tensor, end: Tensor, *, steps: Dim, dtype: str | None) -> Tensor:
    if dtype is None and start.dtype and end.dtype:
        is_real = all(real(x.dtype) == x.dtype for x in (start, end))
        dtype = default_float() if is_real else complex_of(default_float())
    return Tensor(sizes(facts, [steps]), dtype)


@rules.aten("eye")
def eye(facts: Facts, *, n: Dim, m: Dim | None = None, dtype: str | None = None) -> Tensor:
    return Tensor(sizes(facts, [n, n if m is None else m]), dtype or default_float())


@rules.aten("hann_window hamming_window blackman_window bartlett_window kaiser_window")
def window(facts: Facts, length: Dim, *, dtype: str | None = None) -> Tensor:
    return Tensor(sizes(facts, [length]), dtype or default_float())


@rules.aten("randint randperm")
def random_integers(
    facts: Facts, *, size: list[Dim] | None = None, n: Dim = 0, dtype: str | int | None = None
) -> Tensor:
    shape = sizes(facts, [n] if size is None else size)
    return Tensor(shape, dtype if isinstance(dtype, str) else "int64")


@rules.aten("scalar_tensor")
def scalar_tensor(facts: Facts, number: Operand, *, dtype: str | None = None) -> Tensor:
    return converted(facts, number, dtype or default_float())


@rules.rule("prims.iota.default")
def iota(facts: Facts, length: Dim, *, start: Dim, step: Dim, dtype: str) -> Tensor:
    bounds = [Tensor((), "int64", [n]) for n in (start, start + length * step, step)]
    return converted(facts, ops.arange(facts, *bounds), dtype)


@rules.aten("normal")
def normal(facts: Facts, *arguments: Any) -> Tensor:
    tensors = [x for x in arguments if isinstance(x, Tensor)]
    return broadcast(facts, tensors[0].dtype, *tensors)


@rules.aten("multinomial")
def multinomial(facts: Facts, weights: Tensor, count: Dim, replacement: bool) -> Tensor:
    if not replacement:
        classes = axis_size(weights, -1)
        facts.require(le(count, classes), "cannot draw {} of {} classes", count, classes)
    return Tensor(weights.shape and (*weights.shape[:-1], count), "int64")


@rules.aten("cartesian_prod")
def cartesian_product(facts: Facts, vectors: list[Tensor]) -> Tensor:
    count = product([ranked(x, 1)[0] for x in vectors])
    return Tensor([count, len(vectors)] if len(vectors) > 1 else [count], vectors[0].dtype)


@rules.aten("combinations")
def combinations(facts: Facts, x: Tensor, length: int, with_replacement: bool) -> Tensor:
    (n,) = ranked(x, 1)
    factors = [n + i if with_replacement else n - i for i in range(length)]
    return Tensor([product(factors) // factorial(length), length] if length else [0], x.dtype)


rules.table({
    "zeros new_zeros": _filled(_ZERO),
    "ones new_ones": _filled(_ONE),
    """full new_full empty new_empty empty_strided new_empty_strided empty_permuted rand randn
    as_strided resize resize_ _efficientzerotensor normal.float_float""": _filled(Tensor(())),
    "resize_as resize_as_": lambda facts, x, other: other.like(x.dtype),
})  # fmt: skip
