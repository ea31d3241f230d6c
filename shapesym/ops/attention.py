"""Attention and its caches. Unless said otherwise a tensor is `[batch, heads, length, size]`."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, Symbol, eq, ge, le
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import axis_index, ranked, with_size
from shapesym.ops.patterns import require_one_of, share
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


def cache_length(facts: Facts, past: Tensor) -> Dim:
    """The length of a cache, for which 0 is an ordinary value."""
    length = ranked(past, 4, "a cache")[2]
    if isinstance(length, Symbol):
        facts.note_cache_length(length)
    return length


def extend_cache(facts: Facts, past: Tensor | None, new: Tensor) -> Tensor:
    """A cache of keys or values, if there is one, with new ones at its end."""
    if past is None:
        return new
    shape = ranked(new, 4)
    fitted = require_shape(facts, past, with_size(shape, 2, UNKNOWN), "the cache")
    return Tensor(with_size(fitted, 2, cache_length(facts, past) + shape[2]), new.dtype)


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
