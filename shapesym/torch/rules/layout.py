"""Operators that move or repeat elements: transpose, expand, repeat and strided views."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import elementwise
from shapesym.rules import axis_size
from shapesym.torch.tables import AtenRules, as_other, listed

rules = AtenRules()


@rules.aten("broadcast_tensors")
def broadcast_tensors(facts: Facts, tensors: list[Tensor]) -> list[Tensor]:
    return [elementwise(facts, *tensors, dtype="bool").like(x.dtype) for x in tensors]


@rules.aten("meshgrid")
def meshgrid(facts: Facts, vectors: list[Tensor], indexing: str = "ij") -> list[Tensor]:
    return ops.meshgrid(facts, vectors, swap_first=indexing == "xy")


@rules.aten("repeat_interleave.self_int repeat_interleave.self_Tensor")
def repeat_interleave(
    facts: Facts, x: Tensor, repeats: Tensor | Dim, axis: int | None, total: Dim | None
) -> Tensor:
    counts = repeats if isinstance(repeats, Tensor) else Tensor((), "int64", [repeats])
    return ops.repeat_interleave(facts, x, counts, axis, UNKNOWN if total is None else total)


@rules.aten("repeat_interleave.Tensor")
def repeated_indices(facts: Facts, repeats: Tensor, total: Dim | None) -> Tensor:
    return repeat_interleave(facts, repeats, repeats, 0, total)


@rules.aten("diag_embed")
def embed_diagonal(
    facts: Facts, x: Tensor, offset: int = 0, first: int = -2, second: int = -1
) -> Tensor:
    side = axis_size(x, -1) + abs(offset)
    matrices = Tensor(x.shape and (*x.shape[:-1], side, side), x.dtype)
    return ops.move_axes(facts, matrices, [-2, -1], [first, second])


@rules.aten("diag")
def diag(facts: Facts, x: Tensor, offset: int) -> Tensor:
    return embed_diagonal(facts, x, offset) if x.rank == 1 else ops.diagonal(facts, x, offset)


@rules.aten("rot90")
def rotate(facts: Facts, x: Tensor, turns: int, axes: list[int]) -> Tensor:
    return (ops.swap_axes(facts, x, *axes) if turns % 2 else x).like(x.dtype)


rules.table({
    "expand broadcast_to": ops.broadcast_to,
    "expand_as": as_other(ops.broadcast_to),
    "permute": ops.transpose,
    "t numpy_T matrix_H": lambda facts, x: ops.transpose(facts, x),
    "mT mH adjoint": lambda facts, x: ops.swap_axes(facts, x, -2, -1),
    "transpose swapaxes swapdims": ops.swap_axes,
    "movedim moveaxis": lambda facts, x, a, b: ops.move_axes(facts, x, listed(a), listed(b)),
    "diagflat": lambda facts, x, offset: embed_diagonal(facts, ops.merge_axes(facts, x), offset),
    "diagonal linalg_diagonal": ops.diagonal,
    "unfold": ops.sliding_windows,
    "repeat tile": ops.tile_last_axes,
})  # fmt: skip
