"""Sequence operators that carry a state of fixed size from one call to the next."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, ge
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.operands import ranked
from shapesym.ops.patterns import require_one_of, share
from shapesym.values import Tensor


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
    return Tensor((*history[:2], length), x.dtype), Tensor(history, x.dtype)
