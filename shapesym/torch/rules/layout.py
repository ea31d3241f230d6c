"""Views, and operators that join, cut, repeat and pad."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym.dims import UNKNOWN, Dim
from shapesym.facts import Facts
from shapesym.ops import concat_split, creation, layout, reshape_squeeze, slice_pad
from shapesym.ops.concat_split import Pieces, split_by_sizes, stack
from shapesym.ops.nn.conv_pool import require_last_sizes
from shapesym.ops.operands import flat_tensors, integers
from shapesym.ops.pointwise import elementwise
from shapesym.ops.reshape_squeeze import reshape
from shapesym.torch.dtypes import common, real
from shapesym.torch.tables import AtenRules, converted, listed
from shapesym.values import RankedTensorArray, Tensor

rules = AtenRules()
_PAD_MODES = {"replicate": "edge", "circular": "wrap"}


def _joining(join: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def rule(facts: Facts, tensors: Any, axis: int = 0) -> Tensor:
        if isinstance(tensors, Tensor) or (pieces := flat_tensors(tensors)) is None:
            return Tensor(None)
        dtype = common(piece.dtype for piece in pieces)
        return join(facts, [converted(facts, piece, dtype) for piece in pieces], axis)

    return rule


def _side_by_side(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    vectors = [reshape_squeeze.with_rank(facts, piece, 1) for piece in pieces]
    return concat_split.concat_non_empty(facts, vectors, 0 if vectors[0].rank == 1 else 1)


def _on_top(facts: Facts, pieces: list[Tensor], _: int) -> Tensor:
    return concat_split.concat_non_empty(
        facts, [reshape_squeeze.with_rank(facts, piece, 2) for piece in pieces]
    )


def _as_other(operation: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, x, other: (
        other.like(x.dtype) if other.shape is None else operation(facts, x, other.shape)
    )


@rules.aten("view reshape _unsafe_view _reshape_alias")
def view(facts: Facts, x: Tensor, size: list[Dim]) -> Tensor:
    return reshape(facts, x, size, allow_zero=True)


@rules.aten("view.dtype")
def view_as_dtype(facts: Facts, x: Tensor, dtype: str) -> Tensor:
    return Tensor(x.shape and (*x.shape[:-1], UNKNOWN), dtype) if dtype != x.dtype else x


@rules.aten("view_as_complex")
def view_as_complex(facts: Facts, x: Tensor) -> Tensor:
    dtype = {"float32": "complex64", "float64": "complex128"}.get(x.dtype or "")
    return slice_pad.take_slice(facts, require_last_sizes(facts, x, [2]), -1, 0).like(dtype)


@rules.aten("squeeze")
def squeeze(facts: Facts, x: Tensor, dims: int | list[int] | None = None) -> Tensor:
    return reshape_squeeze.squeeze_ones(facts, x, None if dims is None else listed(dims))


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


@rules.aten("split unsafe_split split_with_sizes unsafe_split_with_sizes")
def split(facts: Facts, x: Tensor, size: Dim | list[Dim], axis: int) -> Pieces:
    if isinstance(size, list):
        return split_by_sizes(facts, x, size, axis)
    return concat_split.chunks(facts, x, size, axis)


@rules.aten("chunk unsafe_chunk")
def chunk(facts: Facts, x: Tensor, most: Dim, axis: int) -> Pieces:
    return concat_split.chunks(facts, x, concat_split.chunk_size(facts, x, most, axis), axis, most)


@rules.rule("getitem.split")
def piece_of_split(facts: Facts, x: Tensor, size: Dim, axis: int, index: int) -> Tensor:
    return concat_split.chunk_at(facts, x, size, index, axis)


@rules.rule("getitem.chunk")
def piece_of_chunk(facts: Facts, x: Tensor, most: Dim, axis: int, index: int) -> Tensor:
    return concat_split.chunk_at(
        facts, x, concat_split.chunk_size(facts, x, most, axis), index, axis, most
    )


@rules.aten("tensor_split")
def tensor_split(facts: Facts, x: Tensor, sections: Tensor | Dim | list[Dim], axis: int) -> Pieces:
    if (given := integers(sections)) is None:
        return RankedTensorArray(None, x.dtype)
    if isinstance(sections, list) or (isinstance(sections, Tensor) and sections.shape):
        return concat_split.slices_between(facts, x, given, axis)
    return concat_split.even_parts(facts, x, given[0], axis)


@rules.aten("pad")
def pad(facts: Facts, x: Tensor, amounts: list[Dim], mode: str = "constant") -> Tensor:
    last_first = range(-1, -1 - len(amounts) // 2, -1)
    # Unlike NumPy's way, PyTorch may copy from what a negative amount crops.
    never_crops = all(isinstance(amount, int) and amount >= 0 for amount in amounts)
    mode = _PAD_MODES.get(mode, mode) if never_crops else "constant"
    return slice_pad.pad(facts, x, amounts[::2], amounts[1::2], last_first, mode=mode, fill=UNKNOWN)


def _padding(mode: str) -> Callable[..., Tensor]:
    return lambda facts, x, amounts: pad(facts, x, amounts, mode)


rules.table({
    "view_as reshape_as": _as_other(view),
    "expand broadcast_to": layout.broadcast_to,
    "expand_as": _as_other(layout.broadcast_to),
    "permute": layout.transpose,
    "t numpy_T matrix_H": lambda facts, x: layout.transpose(facts, x),
    "mT mH adjoint": lambda facts, x: layout.swap_axes(facts, x, -2, -1),
    "transpose swapaxes swapdims": layout.swap_axes,
    "movedim moveaxis": lambda facts, x, a, b: layout.move_axes(facts, x, listed(a), listed(b)),
    "unsqueeze": reshape_squeeze.unsqueeze,
    "atleast_1d.default": lambda facts, x: reshape_squeeze.with_rank(facts, x, 1),
    "atleast_2d.default": lambda facts, x: reshape_squeeze.with_rank(facts, x, 2),
    "flatten ravel": reshape_squeeze.merge_axes,
    "unflatten": reshape_squeeze.split_axis,
    "view_as_real": lambda facts, x: stack(facts, [x.like(real(x.dtype))] * 2, -1),
    "diagonal": layout.diagonal,
    "unfold": layout.sliding_windows,
    "repeat tile": layout.repeat,
    "cat concat concatenate": _joining(concat_split.concat_non_empty),
    "stack": _joining(stack),
    "hstack": _joining(_side_by_side),
    "vstack row_stack": _joining(_on_top),
    "unbind": concat_split.all_slices,
    "constant_pad_nd": _padding("constant"),
    "reflection_pad1d reflection_pad2d reflection_pad3d": _padding("reflect"),
    "replication_pad1d replication_pad2d replication_pad3d": _padding("replicate"),
})  # fmt: skip
