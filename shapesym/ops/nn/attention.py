"""Attention, KV caches and position embeddings.

Unless said otherwise a tensor is `[batch, heads, length, size]`.
"""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, ge, le
from shapesym.facts import Facts
from shapesym.ops.gather_scatter import require_in_range
from shapesym.ops.layout import swap_axes
from shapesym.ops.linalg import matmul
from shapesym.ops.nn.conv_pool import split_last_axes, with_last_sizes
from shapesym.ops.operands import (
    equal_shapes,
    ranked,
    require_multiple,
    require_one_of,
    require_shape,
    with_size,
)
from shapesym.ops.pointwise import broadcast_onto
from shapesym.values import Tensor

_UNEVEN_HEADS = "{} query heads are not a multiple of {} key heads"


def split_heads(facts: Facts, x: Tensor, heads: int) -> Tensor:
    """`[batch, length, heads * size]` with an axis for the heads. Rank 4 already has one."""
    if x.shape is None or len(x.shape) == 4:
        return Tensor(ranked(x, 4), x.dtype)
    batch, length, hidden = ranked(x, 3, "a tensor with its heads side by side")
    return Tensor(
        (
            batch,
            heads,
            length,
            require_multiple(facts, hidden, heads, "{} does not divide into {} heads"),
        ),
        x.dtype,
    )


def merge_heads(facts: Facts, x: Tensor) -> Tensor:
    """`[batch, length, heads * size]`."""
    batch, heads, length, size = ranked(x, 4)
    return Tensor((batch, length, heads * size), x.dtype)


def grouped_query_attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor
) -> tuple[Tensor, Tensor]:
    """The attended values, and the scores `[batch, heads, queries, keys]`.

    Several heads of the query may share one of the key and the value.
    """
    batch, heads, queries, size = ranked(query, 4, "the query")
    batch, shared, keys, size = require_shape(
        facts, key, (batch, UNKNOWN, UNKNOWN, size), "the key"
    )
    batch, shared, keys, width = require_shape(
        facts, value, (batch, shared, keys, UNKNOWN), "the value"
    )
    if shared != heads:
        facts.require(ge(shared, 1), "the key has no head")
        require_multiple(facts, heads, shared, _UNEVEN_HEADS)
    scores = Tensor((batch, heads, queries, keys), query.dtype)
    facts.count_macs(batch, heads, queries, keys, size + width)
    return Tensor((batch, heads, queries, width), query.dtype), scores


def extend_kv_cache(facts: Facts, past: Tensor | None, new: Tensor) -> Tensor:
    """A cache of keys or values, if there is one, with new ones at its end."""
    if past is None:
        return new
    shape = ranked(new, 4)
    fitted = require_shape(facts, past, with_size(shape, 2, UNKNOWN), "the cache")
    return Tensor(with_size(fitted, 2, ranked(past, 4)[2] + shape[2]), new.dtype)


def scaled_dot_product_attention(
    facts: Facts,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    grouped: bool = False,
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
        require_multiple(facts, heads, shared, _UNEVEN_HEADS)
    return with_last_sizes(facts, x, [heads, *last])


def rotary_embedding(
    facts: Facts,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    heads: int = 1,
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
