"""Attention, its KV caches and position embeddings."""

from __future__ import annotations

from shapesym import UNKNOWN, Facts, Region, Registry, Tensor, any_of, eq, le, ops
from shapesym.onnx.shapes.transformers import linear_attention, write_cache
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.ops import merge_heads, split_heads
from shapesym.rules import broadcast_onto, ranked, require_shape

rules = Registry()


@rules.rule("Attention")
def attention(
    facts: Facts,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    q_num_heads: int = 0,
    kv_num_heads: int = 0,
) -> tuple[Tensor, ...]:
    keys = ops.extend_kv_cache(facts, past_key, split_heads(facts, key, kv_num_heads))
    values = ops.extend_kv_cache(facts, past_value, split_heads(facts, value, kv_num_heads))
    queries = split_heads(facts, query, q_num_heads)
    output, scores = ops.grouped_query_attention(facts, queries, keys, values)
    batch, _, _, total = ranked(scores, 4)
    require_shape(facts, lengths, (batch,), "the lengths")
    if mask is not None and mask.shape:
        *outer, covered = mask.shape  # a shorter mask is padded
        broadcast_onto(facts, scores, Tensor((*outer, 1)))
        fits = any_of(le(covered, total), eq(covered, 1))
        facts.require(fits, "the mask covers {} keys, but there are {}", covered, total)
    rank = query.rank or key.rank or value.rank or (None if q_num_heads else 4)
    if rank != 4:
        output = merge_heads(facts, output) if rank else Tensor(None, query.dtype)
    return output, keys, values, scores


@rules.rule("ai.onnx.preview.FlexAttention")
def flex_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *,
    score_mod: Region | None = None,
    prob_mod: Region | None = None,
    softmax_precision: int = 0,
) -> Tensor:
    output, scores = ops.grouped_query_attention(facts, query, key, value)
    usual = query.dtype and ("float64" if query.dtype == "float64" else "float32")
    for modifier in filter(None, (score_mod, prob_mod)):
        modifier.run(scores.like(DTYPE_NAMES.get(softmax_precision, usual)))
    return output


@rules.rule("RotaryEmbedding")
def rotary_embedding(
    facts: Facts,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    return ops.rotary_embedding(facts, x, cos, sin, positions, num_heads, rotary_embedding_dim)


@rules.rule("LinearAttention")
def recurrent_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    state: Tensor | None = None,
    decay: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
) -> tuple[Tensor, ...]:
    heads = q_num_heads, kv_num_heads, v_num_heads or kv_num_heads
    return linear_attention(facts, query, key, value, state, (decay, beta), heads)


@rules.rule("TensorScatter")
def tensor_scatter(
    facts: Facts,
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: str = "linear",
) -> Tensor:
    written = write_cache(facts, cache, update, axis, wraps=mode == "circular")
    require_shape(facts, starts, (written.shape or (UNKNOWN,))[:1], "the write indices")
    return written
