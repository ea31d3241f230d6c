"""Layers that carry a state along a sequence: RNN, GRU and LSTM."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym.dims import UNKNOWN, Dim
from shapesym.facts import Facts
from shapesym.ops.operands import require_shape, shared_dtype
from shapesym.values import Tensor


def recurrent_layer(
    facts: Facts,
    x: Tensor,
    weight: Tensor,
    recurrence: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    states: Sequence[Tensor | None] = (),
    *,
    gates: int,
    hidden: Dim = UNKNOWN,
    directions: int = 1,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor]:
    """The output at every step, `[steps, directions, batch, hidden]`, and a last state.

    `x` is `[steps, batch, features]` and a state `[directions, batch, hidden]`; `batch_first` moves
    the batch to the front of all three. The weights stack `gates` matrices for each direction.
    """
    first, second, features = require_shape(facts, x, (UNKNOWN,) * 3, "the input")
    steps, batch = (second, first) if batch_first else (first, second)
    hidden = require_shape(facts, recurrence, (directions, UNKNOWN, hidden), "the recurrence")[2]
    require_shape(facts, recurrence, (directions, gates * hidden, hidden), "the recurrence")
    require_shape(facts, weight, (directions, gates * hidden, features), "the weight")
    require_shape(facts, bias, (directions, 2 * gates * hidden), "the bias")
    (batch,) = require_shape(facts, lengths, (batch,), "the lengths")
    state = (batch, directions, hidden) if batch_first else (directions, batch, hidden)
    last = tuple(state)
    for initial in states:
        last = require_shape(facts, initial, last, "the initial state")
    facts.count_macs(steps, batch, directions * gates, hidden, features + hidden)
    dtype = shared_dtype(x, weight, recurrence)
    outputs = (last[0], steps, *last[1:]) if batch_first else (steps, *last)
    return Tensor(outputs, dtype), Tensor(last, dtype)
