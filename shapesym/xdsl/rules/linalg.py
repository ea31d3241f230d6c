"""The dialect linalg. Each operator is a nest of loops, and gives a tensor for each `outs`."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Registry, Tensor
from shapesym.rules import IndexMap, loop_index, loop_nest, without_axes

rules = Registry()

_STRUCTURED = """generic add sub mul min max exp log sqrt select fill copy transpose matmul
    quantized_matmul pooling_nchw_max conv_2d_nchw_fchw conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc
    conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_nhwgc_gfhwc"""


@rules.rule(*[f"linalg.{name}" for name in _STRUCTURED.split()])
def structured(
    facts: Facts,
    *operands: Tensor,
    indexing_maps: Sequence[IndexMap],
    output_count: int,
    is_contraction: bool = False,
) -> list[Tensor]:
    tensors = loop_nest(facts, operands, indexing_maps, is_contraction=is_contraction)
    return tensors[len(operands) - output_count :]


@rules.rule("linalg.broadcast")
def broadcast(facts: Facts, x: Tensor, init: Tensor, *, dimensions: Sequence[int]) -> Tensor:
    return _with_axes(facts, init, x, dimensions)[0]


@rules.rule("linalg.reduce")
def reduce(facts: Facts, x: Tensor, init: Tensor, *, dimensions: Sequence[int]) -> Tensor:
    return _with_axes(facts, x, init, dimensions)[1]


def _with_axes(facts: Facts, more: Tensor, fewer: Tensor, axes: Sequence[int]) -> list[Tensor]:
    if more.rank is None:
        return [more.like(more.dtype), fewer.like(fewer.dtype)]
    loops = list(map(loop_index, range(more.rank)))
    maps = [loops, without_axes(loops, axes)]
    return loop_nest(facts, [more, fewer], maps)
