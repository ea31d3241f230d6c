"""onnxruntime's attentions, which have no specification but their schemas and their kernels."""

from __future__ import annotations

from shapesym import (
    UNKNOWN,
    Dim,
    Facts,
    InputError,
    Registry,
    Tensor,
    any_of,
    eq,
    ge,
    le,
    maximum,
    ops,
)
from shapesym.onnx.shapes.transformers import (
    causal_conv,
    linear_attention,
    require_padding_mask,
    require_score_bias,
    require_table_covers,
)
from shapesym.ops import merge_heads, split_heads
from shapesym.rules import (
    Shape,
    ranked,
    require_in_range,
    require_multiple,
    require_shape,
    scalar,
    with_size,
)

rules = Registry()


@rules.rule("com.microsoft.Attention")
def attention(
    facts: Facts,
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    past: Tensor | None = None,
    score_bias: Tensor | None = None,
    past_length: Tensor | None = None,
    *,
    num_heads: int,
    qkv_hidden_sizes: tuple[int, ...] = (),
    past_present_share_buffer: int = 0,
) -> tuple[Tensor, Tensor]:
    batch, length, width = ranked(x, 3, "the input")
    hidden = value_width(facts, width, weights, bias, qkv_hidden_sizes)
    size = require_multiple(facts, hidden, num_heads, "{} does not divide into {} heads")
    held: Dim = 0
    if past is not None:
        cache = require_shape(facts, past, (2, batch, num_heads, UNKNOWN, size), "the cache")
        held = cache[3]
    in_place = past is not None and past_present_share_buffer
    scores = Tensor((batch, num_heads, length, UNKNOWN if in_place else held + length))
    require_padding_mask(facts, mask, scores)
    require_score_bias(facts, score_bias, scores)
    merged = ranked(weights, 2)[1]  # the widths of the queries, the keys and the values
    facts.count_macs(batch, length, width, merged)
    facts.count_macs(batch, length, ranked(scores, 4)[3], (merged + hidden) // 2)
    present = (2, batch, num_heads, held if in_place else held + length, size)
    return Tensor((batch, length, hidden), x.dtype), Tensor(present, x.dtype)


def value_width(
    facts: Facts, width: Dim, weights: Tensor, bias: Tensor | None, parts: tuple[int, ...]
) -> Dim:
    """Of the merged projection to queries, keys and values, the width of the values."""
    if len(parts) not in (0, 3):
        raise InputError(f"the attribute 'qkv_hidden_sizes' has {len(parts)} sizes, not 3")
    _, merged = require_shape(facts, weights, (width, sum(parts) or UNKNOWN), "the weights")
    (merged,) = require_shape(facts, bias, (merged,), "the bias")
    return (
        parts[2]
        if parts
        else require_multiple(facts, merged, 3, "{} does not divide into {} projections")
    )


@rules.rule("com.microsoft.QAttention")
def quantized_attention(
    facts: Facts,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    x_scale: Tensor,
    weight_scale: Tensor,
    mask: Tensor | None = None,
    x_zero: Tensor | None = None,
    weight_zero: Tensor | None = None,
    past: Tensor | None = None,
    *,
    num_heads: int,
    past_present_share_buffer: int = 0,
) -> tuple[Tensor, Tensor]:
    operands = x.like(bias.dtype), weights, bias, mask, past
    return attention(
        facts, *operands, num_heads=num_heads, past_present_share_buffer=past_present_share_buffer
    )


@rules.rule("com.microsoft.MultiHeadAttention")
def multi_head_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    score_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    past_length: Tensor | None = None,
    beams: Tensor | None = None,
    *,
    num_heads: int,
) -> tuple[Tensor, ...]:
    queries, keys, values = _heads_of(facts, query, key, value, num_heads)
    if past_key is None or past_value is None or past_length is None:
        keys, values = (
            ops.extend_kv_cache(facts, past_key, keys),
            ops.extend_kv_cache(facts, past_value, values),
        )
        presents = keys, values
    else:  # buffers that are written in place, and filled to a length that only a run can tell
        presents = past_key, past_value
        keys, values = (Tensor(with_size(ranked(t, 4), 2, UNKNOWN)) for t in (keys, values))
    output, scores = ops.grouped_query_attention(facts, queries, keys, values)
    require_padding_mask(facts, mask, scores)
    require_score_bias(facts, score_bias, scores)
    return merge_heads(facts, output), *(t.like(query.dtype) for t in presents), scores.like(None)


def _heads_of(
    facts: Facts, query: Tensor, key: Tensor | None, value: Tensor | None, heads: int
) -> list[Tensor]:
    """The query, the key and the value; one that is absent is packed into the one before it."""
    if key is None:
        return [_unpacked(facts, query, heads, 3)] * 3
    queries = split_heads(facts, query, heads)
    if value is None:
        return [queries, *[_unpacked(facts, key, heads, 2)] * 2]
    return [queries, split_heads(facts, key, heads), split_heads(facts, value, heads)]


def _unpacked(facts: Facts, x: Tensor, heads: int, count: int) -> Tensor:
    if x.shape is not None and len(x.shape) == 3:
        batch, length, width = x.shape
        size = require_multiple(facts, width, count * heads, "{} does not divide into {} heads")
    else:
        pattern = (UNKNOWN, UNKNOWN, heads, count, UNKNOWN)
        batch, length, _, _, size = require_shape(facts, x, pattern, "the packed operand")
    return Tensor((batch, heads, length, size), x.dtype)


@rules.rule("com.microsoft.GroupQueryAttention")
def group_query_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    ends: Tensor | None = None,
    total_length: Tensor | None = None,
    cos: Tensor | None = None,
    *others: Tensor | None,
    num_heads: int,
    kv_num_heads: int,
    sliding_window_cache: int = 0,
    kv_cache_bit_width: int = 0,
) -> tuple[Tensor, ...]:
    if total_length is None:
        raise InputError("the operand 'total_sequence_length' is missing")
    batch, length, width = ranked(query, 3, "the query")
    size = require_multiple(
        facts,
        width,
        num_heads + (0 if key else 2 * kv_num_heads),
        "{} does not divide into {} heads",
    )
    new = (batch, UNKNOWN if key else length, kv_num_heads * size)
    batch, added, _ = require_shape(
        facts, value, require_shape(facts, key, new, "the key"), "the value"
    )
    cache: Shape = (batch, kv_num_heads, UNKNOWN, UNKNOWN if kv_cache_bit_width else size)
    for past in (past_key, past_value):
        cache = require_shape(facts, past, cache, "the cache")
    held = cache[2] if past_key else 0
    total = scalar(total_length)
    require_table_covers(facts, cos, total)
    is_padded = len(others) > _QUERY_LENGTHS and others[_QUERY_LENGTHS] is not None
    if not is_padded:
        is_simple = any_of(le(batch, 1), le(length, 1), eq(total, length))
        facts.require(is_simple, "several tokens after a past need a batch of 1, not {}", batch)
    if not sliding_window_cache:
        held = _present_length(facts, held, UNKNOWN if is_padded else added, total)
    dtype = past_key.dtype if past_key else None if kv_cache_bit_width else query.dtype
    present = Tensor(with_size(cache, 2, held), dtype)
    scores = Tensor((batch, num_heads, length, total), query.dtype)
    facts.count_macs(batch, num_heads, length, total, 2 * size)
    return Tensor((batch, length, num_heads * size), query.dtype), present, present, scores


_QUERY_LENGTHS = 8  # among the operands that follow `cos`


def _present_length(facts: Facts, held: Dim, added: Dim, total: Dim) -> Dim:
    """A cache either grows to the total length, or is a buffer that already has room for it."""
    facts.require(ge(total, added), "the total length {} is less than the {} new", total, added)
    if total is UNKNOWN:
        return facts.fresh(held, held + added)
    if added is not UNKNOWN and held is not UNKNOWN:
        reason = "a cache of {} and {} new keys do not make a total length of {}"
        facts.require(any_of(eq(total, held + added), le(total, held)), reason, held, added, total)
    return maximum(held, total)


@rules.rule("com.microsoft.RotaryEmbedding")
def rotary_embedding(
    facts: Facts,
    x: Tensor,
    positions: Tensor,
    cos: Tensor,
    sin: Tensor,
    *,
    is_packed_batching: int = 0,
) -> Tensor:
    if x.shape is not None and not is_packed_batching:
        batch, *_, length, _ = x.shape if len(x.shape) == 4 else ranked(x, 3, "the input")
        require_table_covers(facts, cos, length)
        if positions.rank == 2:
            require_in_range(facts, positions, ranked(cos, 2)[0])
            require_shape(facts, positions, (batch, length), "the positions")
    return x.like(x.dtype)


def _last_slot(state: Tensor | None, window: int) -> Tensor | None:
    """With a window, a state has a first axis of slots."""
    return Tensor(state.shape and state.shape[1:], state.dtype) if state and window else state


def _in_slots(state: Tensor, window: int) -> Tensor:
    return Tensor((window, *state.shape), state.dtype) if window and state.shape else state


@rules.rule("com.microsoft.LinearAttention")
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
    state_window: int = 0,
) -> tuple[Tensor, Tensor]:
    # The key may have fewer heads than the value, and no attribute says how many.
    heads, any_key = (q_num_heads, kv_num_heads, kv_num_heads), Tensor(None)
    require_shape(facts, key, (*ranked(query, 3, "the query")[:2], UNKNOWN), "the key")
    output, last, _ = linear_attention(
        facts, query, any_key, value, _last_slot(state, state_window), (decay, beta), heads
    )
    return output, _in_slots(last, state_window)


@rules.rule("com.microsoft.CausalConvWithState")
def causal_conv_with_state(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    state: Tensor | None = None,
    *,
    dilation: int = 1,
    ndim: int = 1,
    channels_last: int = 0,
    state_window: int = 0,
    state_length: int = 0,
    state_channels_last: int = -1,
    input_channels: int = 0,
) -> tuple[Tensor, Tensor]:
    if ndim == 1 and not (channels_last or state_length or state_channels_last == 1):
        slot = _last_slot(state, state_window)
        output, history = causal_conv(facts, x, weight, bias, slot, dilation)
        return output, _in_slots(history, state_window)
    facts.count_macs(UNKNOWN)
    output = x
    if input_channels:
        output = Tensor((*ranked(x, 3, "the input")[:2], input_channels))
    # In every other layout too, the new state has the shape of the old.
    return output.like(x.dtype), Tensor(state and state.shape, x.dtype)


@rules.rule("com.microsoft.SparseAttention", "com.microsoft.PagedAttention")
def attention_in_buffers(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    key_cache: Tensor | None = None,
    value_cache: Tensor | None = None,
    *others: Tensor | None,
    num_heads: int,
    kv_num_heads: int,
    v_head_size: int = 0,
) -> tuple[Tensor, ...]:
    facts.count_macs(UNKNOWN)  # the data says how much of a buffer is attended to
    caches = [cache.like(cache.dtype) for cache in (key_cache, value_cache) if cache]
    if not query.shape:
        return Tensor(None, query.dtype), *caches
    size = require_multiple(
        facts,
        query.shape[-1],
        num_heads + (0 if key else 2 * kv_num_heads),
        "{} does not divide into {} heads",
    )
    return Tensor((*query.shape[:-1], num_heads * (v_head_size or size)), query.dtype), *caches


@rules.rule("com.microsoft.DecoderMaskedMultiHeadAttention")
def decoder_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    mask: Tensor | None = None,
    score_bias: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    *others: Tensor | None,
    num_heads: int,
    past_present_share_buffer: int = 0,
) -> tuple[Tensor, ...]:
    output, *_ = multi_head_attention(facts, query, key, value, num_heads=num_heads)
    if past_key is not None:
        facts.count_macs(UNKNOWN)
    buffers = (past_key, past_value) if past_present_share_buffer else (None, None)
    presents = (Tensor(buffer and buffer.shape, query.dtype) for buffer in buffers)
    return output, *presents, Tensor((ranked(output, 3)[0], num_heads, 1, UNKNOWN))


@rules.rule("com.microsoft.RemovePadding")
def remove_padding(facts: Facts, x: Tensor, counts: Tensor) -> tuple[Tensor, ...]:
    batch, length, hidden = ranked(x, 3, "the input")
    require_shape(facts, counts, (batch,), "the token counts")
    tokens = Tensor((facts.fresh(0, batch * length), hidden), x.dtype)
    return tokens, *(Tensor(shape, "int32") for shape in ((batch, length), (batch + 1,), (1,)))


@rules.rule("com.microsoft.RestorePadding")
def restore_padding(facts: Facts, x: Tensor, offsets: Tensor) -> Tensor:
    return Tensor((*ranked(offsets, 2, "the offsets"), ranked(x, 2, "the input")[1]), x.dtype)


@rules.rule("com.microsoft.PackedAttention")
def packed_attention(
    facts: Facts,
    x: Tensor,
    weights: Tensor,
    bias: Tensor,
    *others: Tensor | None,
    qkv_hidden_sizes: tuple[int, ...] = (),
) -> Tensor:
    tokens, width = ranked(x, 2, "the input")
    facts.count_macs(UNKNOWN)  # the data says how long each sequence is
    return Tensor((tokens, value_width(facts, width, weights, bias, qkv_hidden_sizes)), x.dtype)


@rules.rule("com.microsoft.PackedMultiHeadAttention")
def packed_multi_head_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    *others: Tensor | None,
) -> Tensor:
    facts.count_macs(UNKNOWN)
    if value is not None:
        return Tensor((ranked(query, 2, "the query")[0], ranked(value, 2)[1]), query.dtype)
    tokens, heads, _, size = ranked(query, 4, "the packed operand")
    return Tensor((tokens, heads * size), query.dtype)


@rules.rule("com.microsoft.RelativePositionBias")
def relative_position_bias(facts: Facts, table: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
    return Tensor((1, ranked(table, 2, "the table")[1], scalar(queries), scalar(keys)), table.dtype)


@rules.rule("com.microsoft.LinearAttentionGate")
def linear_attention_gate(facts: Facts, x: Tensor, *others: Tensor | None) -> tuple[Tensor, Tensor]:
    return x.like(x.dtype), x.like(x.dtype)


@rules.rule("com.microsoft.GemmaRotaryEmbedding")
def gemma_rotary_embedding(
    facts: Facts, angles: Tensor, query: Tensor, turned: Tensor, key: Tensor, turned_key: Tensor
) -> tuple[Tensor, Tensor]:
    return query.like(query.dtype), key.like(key.dtype)
