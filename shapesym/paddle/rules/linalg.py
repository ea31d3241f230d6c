"""Matrix products, einsum, linear algebra and Fourier transforms."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Tensor, Value, ge, minimum, ops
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
    "eigh": lambda facts, x: (ops.reduce(facts, x, -1, dtype=real_dtype(x)), x.like(x.dtype)),
    "slogdet": lambda facts, x: ops.stack(facts, [ops.determinant(facts, x)] * 2),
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


@rules.rule("solve")
def solve(facts: Facts, matrices: Tensor, y: Tensor) -> Tensor:
    """A `y` with one axis fewer is a batch of vectors if it can be, so its rank is left open."""
    if matrices.rank is None or y.rank is None or 1 < y.rank == matrices.rank - 1:
        return Tensor(None, y.dtype)
    return ops.matmul(facts, matrices, y)


@rules.rule("svd")
def svd(facts: Facts, x: Tensor, *, full_matrices: bool) -> list[Tensor]:
    rows, columns = axis_size(x, -2), axis_size(x, -1)
    least = minimum(rows, columns)
    left = with_axis_size(x, -1, rows if full_matrices else least)
    values = ops.reduce(facts, with_axis_size(x, -1, least), -2, dtype=real_dtype(x))
    return [left, values, with_axis_size(x, -2, columns if full_matrices else least)]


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


@rules.rule("overlap_add")
def overlap_add(facts: Facts, x: Tensor, *, hop_length: int, axis: int) -> Tensor:
    """The signal whose frames `x` holds, laid out as `frame` gives them."""
    if x.shape is None:
        return Tensor(None, x.dtype)
    count, length = axis_size(x, axis), axis_size(x, 1 if axis == 0 else -2)
    facts.require(ge(length, hop_length), "a hop of {} leaps a frame of {}", hop_length, length)
    size = (count - 1) * hop_length + length
    return Tensor((size, *x.shape[2:]) if axis == 0 else (*x.shape[:-2], size), x.dtype)
