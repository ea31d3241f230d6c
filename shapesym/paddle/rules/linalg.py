"""Matrix products, einsum, linear algebra and Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Tensor, Value, ge, ops
from shapesym.paddle.rules.common import items_of, table
from shapesym.paddle.rules.pointwise import complex_dtype, real_dtype
from shapesym.rules import axis_size, with_axis_size

rules = table({
    "bmm mv": ops.matmul,
    "dot": "... n, ... n -> ...",
    "addmm baddbmm": lambda facts, c, x, y: ops.elementwise(facts, ops.matmul(facts, x, y), c),
    "bilinear": lambda facts, x, y, weight, *bias: Tensor(
        [axis_size(x, 0), axis_size(weight, 0)], x.dtype
    ),
    "det": ops.determinant,
    "inverse cholesky matrix_power": "... n n -> ... n n",
    "triangular_solve": "... n n, ... n k -> ... n k",
    "cholesky_solve": "... n k, ... n n -> ... n k",
    "cross renorm clip_by_norm spectral_norm fft_c2c": ops.like,
    "trace": lambda facts, x, *, axis1, axis2: ops.reduce(facts, x, [axis1, axis2]),
})  # fmt: skip


@rules.rule("matmul")
def matmul(
    facts: Facts, x: Tensor, y: Tensor, *, transpose_x: bool = False, transpose_y: bool = False
) -> Tensor:
    if transpose_x and x.rank != 1:
        x = ops.swap_axes(facts, x, -1, -2)
    if transpose_y and y.rank != 1:
        y = ops.swap_axes(facts, y, -1, -2)
    return ops.matmul(facts, x, y)


@rules.rule("linear_v2")
def linear(
    facts: Facts, x: Tensor, weight: Tensor, bias: Tensor, *, transpose_weight: bool = False
) -> Tensor:
    return matmul(facts, x, weight, transpose_y=transpose_weight)


@rules.rule("einsum")
def einsum(facts: Facts, tensors: Value, *, equation: str) -> Tensor:
    items = items_of(tensors)
    return Tensor(None) if items is None else ops.einsum(facts, *items, equation=equation)


@rules.rule("kron")
def kron(facts: Facts, x: Tensor, y: Tensor) -> Tensor:
    return (
        Tensor(None, x.dtype)
        if y.shape is None
        else ops.tile_last_axes(facts, x.like(x.dtype), y.shape)
    )


@rules.rule("fft_r2c")
def real_fft(facts: Facts, x: Tensor, *, axes: Sequence[int], onesided: bool) -> Tensor:
    size = axis_size(x, axes[-1])
    return with_axis_size(x.like(complex_dtype(x)), axes[-1], size // 2 + 1 if onesided else size)


@rules.rule("fft_c2r")
def inverse_real_fft(facts: Facts, x: Tensor, *, axes: Sequence[int], last_dim_size: int) -> Tensor:
    size = last_dim_size or 2 * (axis_size(x, axes[-1]) - 1)
    return with_axis_size(x.like(real_dtype(x)), axes[-1], size)


@rules.rule("frame")
def frame(facts: Facts, x: Tensor, *, frame_length: int, hop_length: int, axis: int) -> Tensor:
    """`[frames, frame_length, ...]` along the first axis, else `[..., frame_length, frames]`."""
    size = axis_size(x, axis)
    facts.require(ge(size, frame_length), "a frame of {} does not fit {}", frame_length, size)
    count = (size - frame_length) // hop_length + 1
    if x.shape is None:
        return Tensor(None, x.dtype)
    if axis == 0:
        return Tensor((count, frame_length, *x.shape[1:]), x.dtype)
    return Tensor((*x.shape[:-1], frame_length, count), x.dtype)
