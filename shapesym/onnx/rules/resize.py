"""Operators that resize or sample images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from shapesym import UNKNOWN, Facts, InputError, Registry, Tensor, ops
from shapesym.rules import ranked, require_shape

rules = Registry()
rules.add("GridSample", ops.grid_sample)
rules.add("AffineGrid", ops.affine_grid)

_ASPECT_POLICIES: dict[str, Literal["within", "around"] | None] = {
    "stretch": None,
    "not_larger": "within",
    "not_smaller": "around",
}


@rules.rule("Resize", "Upsample", since=9)
def upsample(facts: Facts, x: Tensor, scales: Tensor) -> Tensor:
    return ops.rescale(facts, x, scales, precision="float64")


@rules.rule("Upsample")
def upsample_by_attribute(facts: Facts, x: Tensor, *, scales: Sequence[float]) -> Tensor:
    return upsample(facts, x, Tensor([len(scales)], "float32", scales))


@rules.rule("Resize", since=11)
def resize_by_scales_or_sizes(
    facts: Facts,
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    axes: Sequence[int] | None = None,
    keep_aspect_ratio_policy: str = "stretch",
    coordinate_transformation_mode: str = "half_pixel",
) -> Tensor:
    given, policy = scales_or_sizes(scales, sizes), aspect_policy(keep_aspect_ratio_policy)
    if given is not scales:
        return ops.resize(facts, x, given, axes or None, keep_aspect=policy)
    if roi is not None and coordinate_transformation_mode == "tf_crop_and_resize":
        given = _uncropped(given, roi)
    return ops.rescale(facts, x, given, axes or None, precision="float64")


def scales_or_sizes(scales: Tensor | None, sizes: Tensor | None) -> Tensor:
    """The one that a Resize is given. An empty tensor stands for an absent one."""
    if sizes is not None and sizes.elements != () and not (scales and scales.elements):
        return sizes
    if scales is None or scales.elements == () or (sizes and sizes.elements):
        raise InputError("needs either scales or sizes")
    return scales


def aspect_policy(name: str) -> Literal["within", "around"] | None:
    if name not in _ASPECT_POLICIES:
        raise InputError(f"the attribute 'keep_aspect_ratio_policy' cannot be {name!r}")
    return _ASPECT_POLICIES[name]


def _uncropped(scales: Tensor, roi: Tensor) -> Tensor:
    """Forget the scales of cropped axes, on which the specification and its reference differ."""
    factors, ends = scales.data or (), roi.data or ()
    if not factors or len(ends) != 2 * len(factors):
        return scales.like(scales.dtype)
    axes = zip(factors, ends, ends[len(factors) :], strict=False)
    kept = [factor if (start, end) == (0, 1) else UNKNOWN for factor, start, end in axes]
    return Tensor(scales.shape, scales.dtype, kept)


@rules.rule("DepthToSpace")
def from_depth(facts: Facts, x: Tensor, *, blocksize: int) -> Tensor:
    return ops.pixel_shuffle(facts, Tensor(ranked(x, 4, "the input"), x.dtype), blocksize)


@rules.rule("SpaceToDepth")
def to_depth(facts: Facts, x: Tensor, *, blocksize: int) -> Tensor:
    return ops.pixel_shuffle(
        facts, Tensor(ranked(x, 4, "the input"), x.dtype), blocksize, inverse=True
    )


@rules.rule("RoiAlign")
def roi_align(
    facts: Facts,
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    output_height: int = 1,
    output_width: int = 1,
) -> Tensor:
    count, _ = require_shape(facts, rois, (UNKNOWN, 4), "the regions")
    (count,) = require_shape(facts, batch_indices, (count,), "the batch indices")
    return ops.roi_pool(facts, x, count, (output_height, output_width))


@rules.rule("MaxRoiPool")
def max_roi_pool(facts: Facts, x: Tensor, rois: Tensor, *, pooled_shape: Sequence[int]) -> Tensor:
    count, _ = require_shape(facts, rois, (UNKNOWN, 5), "the regions")
    return ops.roi_pool(facts, x, count, pooled_shape)
