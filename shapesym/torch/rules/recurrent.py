"""Recurrent layers and their cells."""

from __future__ import annotations

from typing import Any

from shapesym import Facts, Tensor
from shapesym.torch.shapes import recurrent_output
from shapesym.torch.tables import AtenRules, listed

rules = AtenRules()


@rules.aten("lstm.input gru.input rnn_tanh.input rnn_relu.input")
def recurrent(facts: Facts, x: Tensor, state: Any, *, bidirectional: bool) -> list[Tensor]:
    states = [own.like(own.dtype) for own in listed(state)]
    return [recurrent_output(facts, x, states[0], 1 + bidirectional), *states]


rules.table({
    "gru_cell rnn_tanh_cell rnn_relu_cell": lambda facts, x, state: state.like(state.dtype),
    "lstm_cell": lambda facts, x, states: [state.like(state.dtype) for state in states],
})  # fmt: skip
