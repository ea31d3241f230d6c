"""Operators whose result has a size that only a run can tell."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Registry, Tensor, ops
from shapesym.onnx.shapes.classical_ml import count_terms, filter_words, split_strings
from shapesym.rules import Vector, ranked, require_shape

rules = Registry()

rules.rule("Compress", deterministic=True)(ops.compress)
rules.rule("NonZero", deterministic=True)(ops.nonzero)
rules.rule("Unique", deterministic=True)(ops.unique)


@rules.rule("NonMaxSuppression", deterministic=True)
def non_max_suppression(
    facts: Facts, boxes: Tensor, scores: Tensor, per_class: Vector = 0, *thresholds: Tensor | None
) -> Tensor:
    return ops.non_max_suppression(facts, boxes, scores, per_class)


@rules.rule("StringNormalizer", deterministic=True)
def string_normalizer(facts: Facts, x: Tensor, *, stopwords: tuple[str, ...] = ()) -> Tensor:
    return filter_words(facts, x, may_drop=bool(stopwords))


@rules.rule("StringSplit", deterministic=True)
def string_split(facts: Facts, x: Tensor, *, maxsplit: int = -1) -> tuple[Tensor, Tensor]:
    return split_strings(facts, x, maxsplit if maxsplit >= 0 else None)


@rules.rule("TfIdfVectorizer")
def tf_idf_vectorizer(facts: Facts, x: Tensor, *, ngram_indexes: tuple[int, ...]) -> Tensor:
    return count_terms(facts, x, max(ngram_indexes, default=-1) + 1)


@rules.rule("ImageDecoder", deterministic=True)
def image_decoder(facts: Facts, stream: Tensor, *, pixel_format: str = "RGB") -> Tensor:
    return Tensor((UNKNOWN, UNKNOWN, 1 if pixel_format == "Grayscale" else 3), "uint8")


@rules.rule("EfficientNMS_TRT", "TRT.EfficientNMS_TRT", "trt.plugins.EfficientNMS_TRT")
def efficient_nms(
    facts: Facts,
    boxes: Tensor,
    scores: Tensor,
    anchors: Tensor | None = None,
    *,
    max_output_boxes: int,
) -> tuple[Tensor, ...]:
    """TensorRT's plugin: the number of detections, and their padded boxes, scores and classes."""
    batch, count, _ = ranked(scores, 3, "the scores")
    if boxes.shape is not None:
        per_class = (UNKNOWN,) if boxes.rank == 4 else ()
        batch, *_ = require_shape(facts, boxes, (batch, count, *per_class, 4), "the boxes")
    kept = (batch, max_output_boxes)
    return (
        Tensor((batch, 1), "int32"),
        Tensor((*kept, 4), boxes.dtype),
        Tensor(kept, boxes.dtype),
        Tensor(kept, "int32"),
    )
