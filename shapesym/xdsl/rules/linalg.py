"""The dialect linalg. Each operator is a nest of loops, and gives a tensor for each `outs`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from shapesym import UNKNOWN, Facts, InputError, Registry, Tensor, ge
from shapesym.rules import (
    IndexMap,
    Shape,
    Vector,
    axis_indices,
    constants,
    loop_index,
    loop_nest,
    ranked,
    require_multiple,
    require_shape,
    without_axes,
)
from shapesym.xdsl.rules.tensor import mixed_sizes

rules = Registry()

# Operators that state their maps, or whose operands are all scalars or of one shape.
_UNNAMED_AXES = """generic contract scaled_contract
    elementwise map transpose fill fill_rng_2d copy softmax select
    elemwise_unary elemwise_binary add sub mul div div_unsigned min max powf abs ceil erf exp floor
    log negf reciprocal round rsqrt sqrt square tanh"""

# The loops that index each operand, a letter for each. A capital is a loop over a window, and
# in the first operand `h` then stands for `h*stride + H*dilation`. Scalars are left out.
_AXES = {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "matmul quantized_matmul": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "batch_matmul quantized_batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "mmt4d": "mkil,nkjl,mnij",
    "batch_mmt4d": "bmkil,bnkjl,bmnij",
    "conv_1d": "w,W,w",
    "conv_2d": "hw,HW,hw",
    "conv_3d": "dhw,DHW,dhw",
    "conv_1d_ncw_fcw": "ncw,fcW,nfw",
    "conv_1d_nwc_wcf": "nwc,Wcf,nwf",
    "conv_2d_nchw_fchw conv_2d_nchw_fchw_q": "nchw,fcHW,nfhw",
    "conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q": "nhwc,HWcf,nhwf",
    "conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q": "nhwc,fHWc,nhwf",
    "conv_2d_ngchw_fgchw": "ngchw,fgcHW,ngfhw",
    "conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q": "ngchw,gfcHW,ngfhw",
    "conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q": "nhwgc,gfHWc,nhwgf",
    "conv_3d_ncdhw_fcdhw": "ncdhw,fcDHW,nfdhw",
    "conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q": "ndhwc,DHWcf,ndhwf",
    "depthwise_conv_1d_ncw_cw": "ncw,cW,ncw",
    "depthwise_conv_1d_nwc_wc": "nwc,Wc,nwc",
    "depthwise_conv_1d_nwc_wcm": "nwc,Wcm,nwcm",
    "depthwise_conv_2d_nchw_chw": "nchw,cHW,nchw",
    "depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q": "nhwc,HWc,nhwc",
    "depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q": "nhwc,HWcm,nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ncdhw,cDHW,ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwc,DHWc,ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwc,DHWcm,ndhwcm",
    "pooling_ncw_sum pooling_ncw_max": "ncw,W,ncw",
    "pooling_nwc_sum pooling_nwc_max pooling_nwc_min": "nwc,W,nwc",
    "pooling_nwc_max_unsigned pooling_nwc_min_unsigned": "nwc,W,nwc",
    "pooling_nchw_sum pooling_nchw_max": "nchw,HW,nchw",
    "pooling_nhwc_sum pooling_nhwc_max pooling_nhwc_min": "nhwc,HW,nhwc",
    "pooling_nhwc_max_unsigned pooling_nhwc_min_unsigned": "nhwc,HW,nhwc",
    "pooling_ndhwc_sum pooling_ndhwc_max pooling_ndhwc_min": "ndhwc,DHW,ndhwc",
}


def _structured(axes: str | None) -> Callable[..., list[Tensor]]:
    def rule(
        facts: Facts,
        *operands: Tensor,
        output_count: int,
        indexing_maps: Sequence[IndexMap] | None = None,
        strides: Vector | None = None,
        dilations: Vector | None = None,
        is_contraction: bool = False,
    ) -> list[Tensor]:
        if indexing_maps is None and axes is None:
            indexing_maps = [list(map(loop_index, range(x.rank or 0))) for x in operands]
        elif indexing_maps is None:
            *ins, out = _named_maps(axes or "", strides, dilations)
            indexing_maps = [*ins, *[()] * (len(operands) - len(ins) - 1), out]
        tensors = loop_nest(facts, operands, indexing_maps, is_contraction=is_contraction)
        return tensors[len(operands) - output_count :]

    return rule


def _named_maps(axes: str, strides: Vector | None, dilations: Vector | None) -> list[IndexMap]:
    loops: dict[str, Any] = {
        letter: loop_index(i) for i, letter in enumerate(dict.fromkeys(axes.replace(",", "")))
    }
    windows = [letter for letter in loops if letter.isupper()]
    steps = [(1,) * len(windows) if x is None else constants(x) or () for x in (strides, dilations)]
    if any(len(found) != len(windows) for found in steps):
        raise InputError(f"needs {len(windows)} strides and dilations")
    slid = loops | {
        window.lower(): loops[window.lower()] * stride + loops[window] * dilation
        for window, stride, dilation in zip(windows, *steps, strict=True)
    }
    first, *rest = axes.split(",")
    return [[slid[letter] for letter in first], *([loops[letter] for letter in x] for x in rest)]


for _names, _axes in {_UNNAMED_AXES: None, **_AXES}.items():
    rules.rule(*[f"linalg.{name}" for name in _names.split()])(_structured(_axes))


@rules.rule("linalg.broadcast")
def broadcast(facts: Facts, x: Tensor, init: Tensor, *, dimensions: Sequence[int]) -> Tensor:
    return _with_axes(facts, [init], [x], dimensions)[0]


@rules.rule("linalg.reduce")
def reduce(facts: Facts, *operands: Tensor, dimensions: Sequence[int]) -> list[Tensor]:
    """Several inputs of one shape may be reduced together, each into its own `outs`."""
    count = len(operands) // 2
    return _with_axes(facts, operands[:count], operands[count:], dimensions)[count:]


def _with_axes(
    facts: Facts, more: Sequence[Tensor], fewer: Sequence[Tensor], axes: Sequence[int]
) -> list[Tensor]:
    """The tensors of both groups, where those of `fewer` lack some axes of the others."""
    if (rank := more[0].rank) is None:
        return [x.like(x.dtype) for x in (*more, *fewer)]
    loops = list(map(loop_index, range(rank)))
    maps = [loops] * len(more) + [without_axes(loops, axes)] * len(fewer)
    return loop_nest(facts, [*more, *fewer], maps)


def _tiling(packs: bool) -> Callable[..., Tensor]:
    """`pack` or `unpack`: `[n, 6]` in tiles of 8 along axis 0 is `[ceildiv(n, 8), 6, 8]`."""

    def rule(
        facts: Facts,
        source: Tensor,
        dest: Tensor,
        *rest: Tensor,
        inner_dims_pos: Sequence[int],
        static_inner_tiles: Shape,
        outer_dims_perm: Sequence[int] = (),
    ) -> Tensor:
        is_padded = packs and len(rest) > static_inner_tiles.count(UNKNOWN)
        (tiles,) = mixed_sizes(rest[1:] if is_padded else rest, static_inner_tiles)
        plain, packed = (source, dest) if packs else (dest, source)
        if plain.shape is None:
            return dest.like(dest.dtype)
        rank = len(plain.shape)
        order = axis_indices(outer_dims_perm or range(rank), rank)
        if len(order) != rank or len(inner_dims_pos) != len(tiles):
            raise InputError("needs a tile for each inner axis, and a place for each outer one")
        counts = dict(zip(order, ranked(packed, rank + len(tiles)), strict=False))
        outer = list(plain.shape)
        for axis, tile in zip(axis_indices(inner_dims_pos, rank), tiles, strict=True):
            if packs and not is_padded:
                require_multiple(facts, outer[axis], tile)
            facts.require(ge(counts[axis] * tile, outer[axis]), "the tiles do not cover the axis")
            outer[axis] = counts[axis]
        require_shape(
            facts, packed, (*(outer[axis] for axis in order), *tiles), "the packed tensor"
        )
        return dest.like(dest.dtype)

    return rule


rules.add("linalg.pack tensor.pack", _tiling(packs=True))
rules.add("linalg.unpack tensor.unpack", _tiling(packs=False))
rules.add(
    " ".join(f"linalg.winograd_{part}_transform" for part in ("filter", "input", "output")),
    lambda facts, source, dest: dest.like(dest.dtype),
)
