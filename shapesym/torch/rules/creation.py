"""Operators that make a tensor from sizes."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import cast
from shapesym.rules import sizes
from shapesym.torch.dtypes import Number, Operand, default_float, literal, promoted, tensor_of
from shapesym.torch.tables import AtenRules, converted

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
def linspace(facts: Facts, *, steps: Dim, dtype: str | None = None) -> Tensor:
    return Tensor(sizes(facts, [steps]), dtype or default_float())


@rules.aten("eye")
def eye(facts: Facts, *, n: Dim, m: Dim | None = None, dtype: str | None = None) -> Tensor:
    return Tensor(sizes(facts, [n, n if m is None else m]), dtype or default_float())


@rules.aten("hann_window hamming_window blackman_window bartlett_window")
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


rules.table({
    "zeros new_zeros": _filled(_ZERO),
    "ones new_ones": _filled(_ONE),
    """full new_full empty new_empty empty_strided new_empty_strided empty_permuted rand randn
    as_strided""": _filled(Tensor(())),
})  # fmt: skip
