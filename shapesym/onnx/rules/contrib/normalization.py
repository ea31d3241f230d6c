"""onnxruntime's fusions of normalisations, activations and embeddings."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Registry, Tensor
from shapesym.onnx.shapes.transformers import embed_tokens
from shapesym.onnx.types import element_type
from shapesym.ops import layer_norm
from shapesym.rules import axis_index, equal_shapes, ranked, require_multiple, require_shape

rules = Registry()

_ANY = Tensor(None)


def _with_channels(facts: Facts, x: Tensor, axis: int, *vectors: Tensor | None) -> Tensor:
    """Like `x`, with one of whose axes each vector must agree."""
    if x.shape is not None:
        channels = x.shape[axis_index(axis, len(x.shape))]
        for vector in vectors:
            require_shape(facts, vector, (channels,), "a scale or a bias")
    return x.like(x.dtype)


@rules.rule("com.microsoft.BiasGelu", "com.microsoft.FastGelu")
def bias_gelu(facts: Facts, x: Tensor, bias: Tensor | None = None) -> Tensor:
    return _with_channels(facts, x, -1, bias) if bias else x.like(x.dtype)


@rules.rule("com.microsoft.BiasSplitGelu")
def bias_split_gelu(facts: Facts, x: Tensor, bias: Tensor) -> Tensor:
    batch, length, width = ranked(x, 3, "the input")
    (width,) = require_shape(facts, bias, (width,), "the bias")
    return Tensor(
        (batch, length, require_multiple(facts, width, 2, "{} does not divide into {} halves")),
        x.dtype,
    )


@rules.rule("com.microsoft.BiasAdd")
def bias_add(facts: Facts, x: Tensor, bias: Tensor, skip: Tensor) -> Tensor:
    return _with_channels(
        facts, Tensor(equal_shapes(facts, x.shape, skip.shape), x.dtype), -1, bias
    )


@rules.rule("com.microsoft.BiasDropout")
def bias_dropout(facts: Facts, x: Tensor, *others: Tensor | None) -> tuple[Tensor, Tensor]:
    return x.like(x.dtype), x.like("bool")


@rules.rule("SimplifiedLayerNormalization")
def simplified_layer_normalization(
    facts: Facts, x: Tensor, scale: Tensor, *, axis: int = -1, stash_type: int = 1
) -> tuple[Tensor, Tensor]:
    normalized, statistic = layer_norm(facts, x, scale, axis=axis)
    return normalized.like(scale.dtype), statistic.like(element_type(stash_type))


@rules.rule(
    "com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization"
)
def skip_layer_normalization(
    facts: Facts, x: Tensor, skip: Tensor, *vectors: Tensor | None
) -> tuple[Tensor, ...]:
    if x.shape is not None and skip.shape is not None:
        equal_shapes(facts, x.shape[-2:], skip.shape[-2:])
    summed, statistic = layer_norm(facts, _with_channels(facts, x, -1, *vectors), skip)
    return summed, statistic.like("float32"), statistic.like("float32"), summed


@rules.rule("com.microsoft.GroupNorm", "com.microsoft.SkipGroupNorm")
def group_norm(
    facts: Facts,
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *added: Tensor | None,
    groups: int,
    channels_last: int = 1,
) -> tuple[Tensor, Tensor]:
    require_multiple(
        facts, ranked(scale, 1, "the scale")[0], groups, "{} does not divide into {} groups"
    )
    image = Tensor(ranked(x, 4, "the input"), x.dtype)
    normalized = _with_channels(facts, image, 3 if channels_last else 1, scale, bias)
    return normalized, normalized


@rules.rule("com.microsoft.EmbedLayerNormalization")
def embed_layer_normalization(
    facts: Facts,
    ids: Tensor,
    segment_ids: Tensor | None = None,
    words: Tensor = _ANY,
    places: Tensor = _ANY,
    segments: Tensor | None = None,
    scale: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    positions: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    tokens = require_shape(facts, segment_ids, ranked(ids, 2, "the token ids"), "the segment ids")
    tokens = require_shape(facts, mask, tokens, "the mask")
    embedded = embed_tokens(facts, Tensor(tokens), words, places, positions)
    require_shape(facts, segments, (UNKNOWN, ranked(embedded, 3)[2]), "the segment table")
    return _with_channels(facts, embedded, -1, scale, bias), Tensor(tokens[:1], "int32"), embedded


@rules.rule("com.microsoft.QEmbedLayerNormalization")
def quantized_embed_layer_normalization(
    facts: Facts, ids: Tensor, *operands: Tensor | None
) -> tuple[Tensor, Tensor]:
    segment_ids, words, places, *rest = operands[:7]
    tables = words or _ANY, places or _ANY
    embedded, ends, _ = embed_layer_normalization(facts, ids, segment_ids, *tables, *rest)
    return embedded.like("float32"), ends
