"""Operators that move or repeat elements: transpose, expand, repeat and strided views."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.ops import elementwise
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


rules.table({
    "expand broadcast_to": ops.broadcast_to,
    "expand_as": as_other(ops.broadcast_to),
    "permute": ops.transpose,
    "t numpy_T matrix_H": lambda facts, x: ops.transpose(facts, x),
    "mT mH adjoint": lambda facts, x: ops.swap_axes(facts, x, -2, -1),
    "transpose swapaxes swapdims": ops.swap_axes,
    "movedim moveaxis": lambda facts, x, a, b: ops.move_axes(facts, x, listed(a), listed(b)),
    "diagonal": ops.diagonal,
    "unfold": ops.sliding_windows,
    "repeat tile": ops.tile_last_axes,
})  # fmt: skip
