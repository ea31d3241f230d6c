"""The fused layers of transformers: masks, cache buffers, embeddings, experts and states."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, ShapeError, Tensor, any_of, eq, ge, le
from shapesym.rules import (
    axis_index,
    product,
    ranked,
    require_in_range,
    require_multiple,
    require_one_of,
    require_shape,
    with_size,
)


def write_cache(facts: Facts, cache: Tensor, update: Tensor, axis: int, wraps: bool) -> Tensor:
    """A buffer of any rank in which a stretch of one axis is overwritten."""
    if (rank := cache.rank or update.rank) is None:
        return cache.like(cache.dtype)
    shape, axis = ranked(cache, rank), axis_index(axis, rank)
    if axis == 0:
        raise ShapeError("the first axis is the batch, not the sequence")
    room = shape[axis]
    written = require_shape(facts, update, with_size(shape, axis, UNKNOWN), "the update")
    if not wraps:
        facts.require(le(written[axis], room), "{} positions do not fit in {}", written[axis], room)
    return Tensor(with_size(written, axis, room), cache.dtype)


def require_padding_mask(facts: Facts, mask: Tensor | None, scores: Tensor) -> None:
    """Require a mask of the keys to fit: as their ends, or for each batch entry or each query."""
    if mask is None or mask.shape is None:
        return
    batch, _, queries, keys = ranked(scores, 4)
    match mask.shape:
        case (length,):
            require_one_of(facts, length, (batch, 2 * batch, 3 * batch + 2), "the mask's length")
        case (rows, columns):
            require_one_of(facts, rows, (batch, 1), "the number of rows in the mask")
            require_one_of(facts, columns, (keys, 1), "the number of columns in the mask")
        case (_, _, _):
            require_shape(facts, mask, (batch, queries, keys), "the mask")
        case _:
            room = require_shape(facts, mask, (batch, 1, UNKNOWN, UNKNOWN), "the mask")[3]
            facts.require(le(keys, room), "a mask of {} does not cover {} keys", room, keys)


def require_score_bias(facts: Facts, bias: Tensor | None, scores: Tensor) -> None:
    """Require a bias to match the scores; it may be shared by the batch and by the heads."""
    if bias is not None:
        batch, heads, queries, keys = ranked(scores, 4)
        own = require_shape(facts, bias, (UNKNOWN, UNKNOWN, queries, keys), "the attention bias")
        require_one_of(facts, own[0], (batch, 1), "the batch of the attention bias")
        require_one_of(facts, own[1], (heads, 1), "the number of heads in the attention bias")


def linear_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    state: Tensor | None,
    gates: tuple[Tensor | None, Tensor | None],
    heads: tuple[int, int, int],
) -> tuple[Tensor, Tensor, Tensor]:
    """The output, the last state `[batch, heads, key size, value size]`, and every state.

    The query, the key and the value are `[batch, length, heads * size]`, each with its own number
    of `heads`. The `gates` are the decay and the update rate.
    """
    query_heads, key_heads, value_heads = heads
    batch, length, width = ranked(query, 3, "the query")
    size = require_multiple(facts, width, query_heads, "{} does not divide into {} heads")
    batch, length, _ = require_shape(facts, key, (batch, length, key_heads * size), "the key")
    batch, length, width = require_shape(facts, value, (batch, length, UNKNOWN), "the value")
    value_size = require_multiple(facts, width, value_heads, "{} does not divide into {} heads")
    for gate, other_width in zip(gates, (value_heads * size, 1), strict=True):
        if gate is not None:
            width = require_shape(facts, gate, (batch, length, UNKNOWN), "a gate")[2]
            require_one_of(facts, width, (value_heads, other_width), "the width of a gate")
    last = require_shape(facts, state, (batch, value_heads, size, value_size), "the state")
    facts.count_macs(UNKNOWN)  # each update rule, and each kernel's chunking, has its own
    dtype = (state or query).dtype
    output = Tensor((batch, length, max(query_heads, value_heads) * value_size), query.dtype)
    return output, Tensor(last, dtype), Tensor((last[0], length, *last[1:]), dtype)


def embed_tokens(
    facts: Facts, ids: Tensor, words: Tensor, places: Tensor, positions: Tensor | None
) -> Tensor:
    """For `[batch, length]` tokens, a row of `words` plus a row of `places`.

    Without `positions`, the tokens stand at 0, 1, 2 and so on.
    """
    batch, length = ranked(ids, 2, "the token ids")
    _, hidden = ranked(words, 2, "the word table")
    room, hidden = require_shape(facts, places, (UNKNOWN, hidden), "the position table")
    if positions is None:
        fits = any_of(le(length, room), eq(batch, 0))
        facts.require(fits, "{} tokens do not fit {} positions", length, room)
    else:
        rows, length = require_shape(facts, positions, (UNKNOWN, length), "the positions")
        require_one_of(facts, rows, (batch, 1), "the batch of the positions")
        require_in_range(facts, positions, room)
    return Tensor((batch, length, hidden), words.dtype)


def require_table_covers(facts: Facts, table: Tensor | None, length: Dim) -> None:
    """Require a table of angles to have a row for each position below `length`."""
    if table is not None:
        room, _ = ranked(table, 2, "the table of angles")
        facts.require(ge(room, length), "angles for {} positions do not cover {}", room, length)


def grouped_matmul(
    facts: Facts, x: Tensor, weights: Tensor, choices: Tensor, bias: Tensor | None, transposed: bool
) -> Tensor:
    """Each row of `x` times each of the matrices in `weights` that its row of `choices` names."""
    tokens, inner = ranked(x, 2, "the tokens")
    matrix = (UNKNOWN, inner) if transposed else (inner, UNKNOWN)
    groups, *sides = require_shape(facts, weights, (UNKNOWN, *matrix), "the weights")
    groups, width = require_shape(facts, bias, (groups, sides[0 if transposed else 1]), "the bias")
    require_in_range(facts, choices, groups)
    rows = require_shape(facts, choices, (tokens, UNKNOWN), "the choices")
    facts.count_macs(*rows, width, inner)
    return Tensor((*rows, width), x.dtype)


def mix_experts(facts: Facts, x: Tensor, routing: Tensor, weights: Tensor) -> Tensor:
    """Like `x`, each of whose tokens has a row of `routing` with a score for each expert."""
    tokens = UNKNOWN if x.shape is None else product(x.shape[:-1])
    experts = weights.shape[0] if weights.shape else UNKNOWN
    require_shape(facts, routing, (tokens, experts), "the routing scores")
    facts.count_macs(UNKNOWN)  # the experts' matrices may be packed or fused
    return x.like(x.dtype)


def causal_conv(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    state: Tensor | None,
    dilation: int,
) -> tuple[Tensor, Tensor]:
    """A depthwise convolution of `[batch, channels, length]`, and the history that it needs."""
    batch, channels, length = ranked(x, 3, "the input")
    channels, _, kernel = require_shape(facts, weight, (channels, 1, UNKNOWN), "the weight")
    facts.require(ge(kernel, 1), "the kernel is empty")
    (channels,) = require_shape(facts, bias, (channels,), "the bias")
    history = require_shape(facts, state, (batch, channels, (kernel - 1) * dilation), "the state")
    facts.count_macs(batch, channels, length, kernel)
    return Tensor((*history[:2], length), x.dtype), Tensor(history, x.dtype)
