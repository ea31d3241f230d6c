"""Operators that move or repeat elements: transpose, expand, repeat and strided views."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim
from shapesym.facts import Facts
from shapesym.ops import creation, layout
from shapesym.ops.pointwise import elementwise
from shapesym.torch.tables import AtenRules, as_other, listed
from shapesym.values import Tensor

rules = AtenRules()


@rules.aten("broadcast_tensors")
def broadcast_tensors(facts: Facts, tensors: list[Tensor]) -> list[Tensor]:
    return [elementwise(facts, *tensors, dtype="bool").like(x.dtype) for x in tensors]


@rules.aten("meshgrid")
def meshgrid(facts: Facts, vectors: list[Tensor], indexing: str = "ij") -> list[Tensor]:
    return creation.meshgrid(facts, vectors, swap_first=indexing == "xy")


@rules.aten("repeat_interleave.self_int repeat_interleave.self_Tensor")
def repeat_interleave(
    facts: Facts, x: Tensor, repeats: Tensor | Dim, axis: int | None, total: Dim | None
) -> Tensor:
    counts = repeats if isinstance(repeats, Tensor) else Tensor((), "int64", [repeats])
    return layout.repeat_elements(facts, x, counts, axis, UNKNOWN if total is None else total)


@rules.aten("repeat_interleave.Tensor")
def repeated_indices(facts: Facts, repeats: Tensor, total: Dim | None) -> Tensor:
    return repeat_interleave(facts, repeats, repeats, 0, total)


rules.table({
    "expand broadcast_to": layout.broadcast_to,
    "expand_as": as_other(layout.broadcast_to),
    "permute": layout.transpose,
    "t numpy_T matrix_H": lambda facts, x: layout.transpose(facts, x),
    "mT mH adjoint": lambda facts, x: layout.swap_axes(facts, x, -2, -1),
    "transpose swapaxes swapdims": layout.swap_axes,
    "movedim moveaxis": lambda facts, x, a, b: layout.move_axes(facts, x, listed(a), listed(b)),
    "diagonal": layout.diagonal,
    "unfold": layout.sliding_windows,
    "repeat tile": layout.repeat,
})  # fmt: skip
