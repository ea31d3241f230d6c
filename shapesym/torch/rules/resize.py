"""Resampling images: upsample, pixel shuffle and grid sampling."""

from __future__ import annotations

from typing import Any

from shapesym import Dim, Facts, Tensor, ops, select
from shapesym.rules import with_last_sizes
from shapesym.torch.shapes import is_empty
from shapesym.torch.tables import AtenRules

rules = AtenRules()


def upsample(
    facts: Facts, x: Tensor, size: list[Dim] | None, *, scale_factors: Any = None
) -> Tensor:
    if size is None:
        return ops.resize_by_scale(facts, x, scale_factors)
    return with_last_sizes(facts, x, size)


@rules.aten("pixel_unshuffle")
def pixel_unshuffle(facts: Facts, x: Tensor, block: int, *, on_cpu: bool) -> Tensor:
    """The CPU's kernel returns an empty tensor as it is."""
    result = ops.pixel_shuffle(facts, x, block, inverse=True)
    if not on_cpu or x.shape is None or result.shape is None or block == 1:
        return result
    stays = is_empty(facts, *x.shape)
    return Tensor(
        [select(stays, *pair) for pair in zip(x.shape, result.shape, strict=True)], x.dtype
    )


rules.table({
    """upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d""": upsample,
    """upsample_linear1d upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d
    _upsample_bilinear2d_aa _upsample_bicubic2d_aa""": upsample,
    "pixel_shuffle": ops.pixel_shuffle,
    "grid_sampler grid_sampler_2d grid_sampler_3d": ops.grid_sample,
    "affine_grid_generator": ops.affine_grid,
})  # fmt: skip
