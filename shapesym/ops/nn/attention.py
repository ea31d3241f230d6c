"""Attention, KV caches and position embeddings.

Unless said otherwise a tensor is `[batch, heads, length, size]`.
"""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, any_of, eq, ge, le
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.gather_scatter import require_in_range
from shapesym.ops.layout import swap_axes
from shapesym.ops.linalg import matmul
from shapesym.ops.nn.conv_pool import split_last_axes, with_last_sizes
from shapesym.ops.operands import (
    axis_index,
    equal_shapes,
    exact_quotient,
    ranked,
    require_one_of,
    require_shape,
    share,
    with_size,
)
from shapesym.ops.pointwise import broadcast_onto
from shapesym.values import Tensor


def split_heads(facts: Facts, x: Tensor, heads: int) -> Tensor:
    """`[batch, length, heads * size]` with an axis for the heads. Rank 4 already has one."""
    if x.shape is None or len(x.shape) == 4:
        return Tensor(ranked(x, 4), x.dtype)
    batch, length, hidden = ranked(x, 3, "a tensor with its heads side by side")
    return Tensor((batch, heads, length, share(facts, hidden, heads, "heads")), x.dtype)


def merge_heads(facts: Facts, x: Tensor) -> Tensor:
    """`[batch, length, heads * size]`."""
    batch, heads, length, size = ranked(x, 4)
    return Tensor((batch, length, heads * size), x.dtype)


def dot_product_attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor
) -> tuple[Tensor, Tensor]:
    """The attended values, and the scores `[batch, heads, queries, keys]`.

    Several heads of the query may share one of the key and the value.
    """
    batch, heads, queries, size = ranked(query, 4, "the query")
    batch, shared, keys, size = require_shape(
        facts, key, (batch, UNKNOWN, UNKNOWN, size), "the key"
    )
    batch, shared, keys, size = require_shape(
        facts, value, (batch, shared, keys, UNKNOWN), "the value"
    )
    if shared != heads:
        facts.require(ge(shared, 1), "the key has no head")
        facts.require(eq(heads % shared, 0), "{} heads cannot share {}", heads, shared)
    scores = Tensor((batch, heads, queries, keys), query.dtype)
    return Tensor((batch, heads, queries, size), query.dtype), scores


def extend_cache(facts: Facts, past: Tensor | None, new: Tensor) -> Tensor:
    """A cache of keys or values, if there is one, with new ones at its end."""
    if past is None:
        return new
    shape = ranked(new, 4)
    fitted = require_shape(facts, past, with_size(shape, 2, UNKNOWN), "the cache")
    return Tensor(with_size(fitted, 2, ranked(past, 4)[2] + shape[2]), new.dtype)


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


def attend(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, grouped: bool
) -> Tensor:
    """Attention on `[..., length, size]`, whose leading axes broadcast.

    If `grouped`, several heads of the query, on the axis before those, may share one of the others.
    """
    if grouped:
        key, value = (_for_each_head(facts, query, x) for x in (key, value))
    scores = matmul(facts, query, swap_axes(facts, key, -2, -1))
    return matmul(facts, broadcast_onto(facts, scores, mask), value)


def _for_each_head(facts: Facts, query: Tensor, x: Tensor) -> Tensor:
    if query.shape is None or x.shape is None:
        return Tensor(None, x.dtype)
    heads, (shared, *last) = split_last_axes(query.shape, 3)[1][0], split_last_axes(x.shape, 3)[1]
    if heads != shared:
        exact_quotient(facts, heads, shared)
    return with_last_sizes(facts, x, [heads, *last])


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
    size = share(facts, width, query_heads, "heads")
    batch, length, _ = require_shape(facts, key, (batch, length, key_heads * size), "the key")
    batch, length, width = require_shape(facts, value, (batch, length, UNKNOWN), "the value")
    value_size = share(facts, width, value_heads, "heads")
    for gate, other_width in zip(gates, (value_heads * size, 1), strict=True):
        if gate is not None:
            width = require_shape(facts, gate, (batch, length, UNKNOWN), "a gate")[2]
            require_one_of(facts, width, (value_heads, other_width), "the width of a gate")
    last = require_shape(facts, state, (batch, value_heads, size, value_size), "the state")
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


def rotate(
    facts: Facts,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None,
    heads: int,
    rotated: int = 0,
) -> Tensor:
    """`x` with the first `rotated` elements of each head, or else all, rotated in pairs.

    The angles are rows of a table at `positions`, or without those are given for each token.
    """
    batch, _, length, size = ranked(split_heads(facts, x, heads), 4)
    facts.require(le(rotated, size), "cannot rotate {} elements of {}", rotated, size)
    angles = Tensor(equal_shapes(facts, cos.shape, sin.shape))
    pairs: Dim
    if positions is None:
        rows, columns, pairs = ranked(angles, 3, "the angles")
    else:
        room, pairs = ranked(angles, 2, "the table of angles")
        rows, columns = ranked(positions, 2, "the positions")
        require_in_range(facts, positions, room)
    require_one_of(facts, rows, (batch, 1), "the batch of the angles")
    require_one_of(facts, columns, (length, 1), "the length of the angles")
    facts.require_equal(2 * pairs, rotated or size, "the angles rotate {} elements, not {}")
    return x.like(x.dtype)


def require_table_covers(facts: Facts, table: Tensor | None, length: Dim) -> None:
    """Require a table of angles to have a row for each position below `length`."""
    if table is not None:
        room, _ = ranked(table, 2, "the table of angles")
        facts.require(ge(room, length), "angles for {} positions do not cover {}", room, length)
