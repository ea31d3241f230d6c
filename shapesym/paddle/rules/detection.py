"""Operators of object detection: anchors, box decoding, regions of interest and NMS."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import UNKNOWN, Dim, Facts, Tensor, TensorList, Value, eq, ops
from shapesym.paddle.rules.common import emptiness, items_of, table
from shapesym.rules import FALSE, axis_size, ranked, require_shape, total

rules = table({
    "box_clip yolo_box_head": ops.like,
    "anchor_generator": lambda facts, x, *, anchor_sizes, aspect_ratios: [
        Tensor((*ranked(x, 4)[2:], len(anchor_sizes) * len(aspect_ratios), 4), x.dtype)
    ] * 2,
})  # fmt: skip


@rules.rule("roi_align", "roi_pool", "psroi_pool")
def roi_pool(
    facts: Facts,
    x: Tensor,
    boxes: Tensor,
    counts: Tensor | None = None,
    *,
    pooled_height: int,
    pooled_width: int,
    output_channels: int | None = None,
) -> tuple[Tensor, Tensor]:
    count, _ = require_shape(facts, boxes, (UNKNOWN, 4), "the boxes")
    batch, channels, _, _ = ranked(x, 4, "the input")
    require_shape(facts, counts, (batch,), "the counts of boxes")
    pooled = Tensor((count, output_channels or channels, pooled_height, pooled_width), x.dtype)
    return pooled, pooled.like("int64")


@rules.rule("yolo_box")
def yolo_box(
    facts: Facts, x: Tensor, image_sizes: Tensor, *, anchors: Sequence[int], class_num: int
) -> list[Tensor]:
    batch, _, height, width = ranked(x, 4, "the input")
    require_shape(facts, image_sizes, (batch, 2), "the image sizes")
    count = len(anchors) // 2 * height * width
    return [Tensor((batch, count, last), x.dtype) for last in (4, class_num)]


@rules.rule("prior_box")
def prior_box(
    facts: Facts,
    x: Tensor,
    image: Tensor,
    *,
    min_sizes: Sequence[float],
    max_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    flip: bool,
) -> list[Tensor]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - other) >= 1e-6 for other in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    count = len(ratios) * len(min_sizes) + len(max_sizes)
    return [Tensor((*ranked(x, 4, "the input")[2:], count, 4), x.dtype)] * 2


@rules.rule("box_coder")
def box_coder(
    facts: Facts, priors: Tensor, *operands: Tensor | None, code_type: str, axis: int
) -> Tensor:
    boxes = operands[-1] or Tensor(None)  # after the variances, which may be absent
    if code_type == "encode_center_size":
        return Tensor((axis_size(boxes, 0), axis_size(priors, 0), 4), boxes.dtype)
    shape = ranked(boxes, 3, "the boxes")
    require_shape(facts, priors, (shape[1 - axis], 4), "the prior boxes")
    return Tensor(shape, boxes.dtype)


@rules.rule("nms")
def nms(facts: Facts, boxes: Tensor) -> Tensor:
    count, _ = require_shape(facts, boxes, (UNKNOWN, 4), "the boxes")
    return Tensor([facts.fresh(0, count)], "int64")


@rules.rule("multiclass_nms3", "matrix_nms")
def multiclass_nms(
    facts: Facts, boxes: Tensor, scores: Tensor, counts: Tensor | None = None, *, keep_top_k: int
) -> list[Tensor]:
    """A row of label, score and box for each that is kept, its index, and each image's count."""
    images: Dim = UNKNOWN if counts is None else axis_size(counts, 0)
    if scores.rank == 3:
        images = axis_size(scores, 0)
        reason = "there are {} boxes, but {} scores"
        facts.require_equal(axis_size(boxes, 1), axis_size(scores, 2), reason)
    kept = facts.fresh(0, images * keep_top_k if keep_top_k >= 0 else UNKNOWN)
    rows = Tensor((kept, ranked(boxes, 3, "the boxes")[2] + 2), boxes.dtype)
    return [rows, Tensor((kept, 1), "int32"), Tensor([images], "int32")]


@rules.rule("generate_proposals")
def generate_proposals(facts: Facts, scores: Tensor, *others: Tensor) -> list[Tensor]:
    kept, shape = facts.fresh(), ranked(scores, 4, "the scores")
    counts = Tensor(shape[:1] if emptiness(facts, *shape) is FALSE else None, "int32")
    return [*[Tensor((kept, last), scores.dtype) for last in (4, 1)], counts]


@rules.rule("distribute_fpn_proposals")
def distribute_fpn_proposals(
    facts: Facts, boxes: Tensor, counts: Tensor | None = None, *, min_level: int, max_level: int
) -> list[Value]:
    """The boxes of each level, each image's count on each level, and the boxes' original order."""
    count, _ = require_shape(facts, boxes, (UNKNOWN, 4), "the boxes")
    lengths = [facts.fresh(0, count) for _ in range(min_level, max_level + 1)]
    facts.learn(eq(total(lengths), count))
    levels = TensorList([Tensor((length, 4), boxes.dtype) for length in lengths])
    per_image = UNKNOWN if counts is None else TensorList([counts.like("int32")] * len(lengths))
    return [levels, per_image, Tensor((count, 1), "int32")]


@rules.rule("collect_fpn_proposals")
def collect_fpn_proposals(
    facts: Facts, levels: Value, scores: Value, *counts: Value, post_nms_topn: int
) -> list[Tensor]:
    """The best boxes of all levels, and the count of each image up to the last that has one."""
    dtype = (items_of(levels) or [Tensor(None)])[0].dtype
    return [Tensor((facts.fresh(0, post_nms_topn), 4), dtype), Tensor([UNKNOWN], "int32")]
