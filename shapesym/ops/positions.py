"""Position embeddings: tables that are added to tokens, and rotations of heads."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, Dim, any_of, eq, ge, le
from shapesym.facts import Facts
from shapesym.ops.attention import split_heads
from shapesym.ops.expectations import require_shape
from shapesym.ops.indexing import require_in_range
from shapesym.ops.operands import equal_shapes, ranked
from shapesym.ops.patterns import require_one_of
from shapesym.values import Tensor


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
