"""onnxruntime's operators for decoding: recurrent states, paged caches and packed batches."""

from __future__ import annotations

from shapesym.dims import UNKNOWN
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.onnx.rules.microsoft_attention import multi_head_attention, value_width
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import ranked
from shapesym.ops.patterns import share
from shapesym.ops.states import causal_conv, linear_attention
from shapesym.values import Tensor

rules = Registry()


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
    caches = [cache.like(cache.dtype) for cache in (key_cache, value_cache) if cache]
    if not query.shape:
        return Tensor(None, query.dtype), *caches
    size = share(facts, query.shape[-1], num_heads + (0 if key else 2 * kv_num_heads), "heads")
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
    return Tensor((tokens, value_width(facts, width, weights, bias, qkv_hidden_sizes)), x.dtype)


@rules.rule("com.microsoft.PackedMultiHeadAttention")
def packed_multi_head_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor | None = None,
    value: Tensor | None = None,
    *others: Tensor | None,
) -> Tensor:
    if value is not None:
        return Tensor((ranked(query, 2, "the query")[0], ranked(value, 2)[1]), query.dtype)
    tokens, heads, _, size = ranked(query, 4, "the packed operand")
    return Tensor((tokens, heads * size), query.dtype)
