"""Recurrent layers and their cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor
from shapesym.rules import ranked
from shapesym.torch.shapes import recurrent_output
from shapesym.torch.tables import AtenRules, listed

rules = AtenRules()


@rules.aten("lstm.input gru.input rnn_tanh.input rnn_relu.input")
def recurrent(
    facts: Facts, x: Tensor, state: Any, weights: list[Tensor], *, bidirectional: bool
) -> list[Tensor]:
    _count_products(facts, ranked(x, 3)[:2], weights)
    states = [own.like(own.dtype) for own in listed(state)]
    return [recurrent_output(facts, x, states[0], 1 + bidirectional), *states]


@rules.aten("gru_cell rnn_tanh_cell rnn_relu_cell lstm_cell")
def cell(facts: Facts, x: Tensor, state: Any, w_ih: Tensor, w_hh: Tensor) -> Any:
    _count_products(facts, [UNKNOWN] if x.shape is None else x.shape[:-1], [w_ih, w_hh])
    states = [own.like(own.dtype) for own in listed(state)]
    return states if isinstance(state, list) else states[0]


def _count_products(facts: Facts, tokens: Sequence[Dim], weights: list[Tensor]) -> None:
    """Each matrix multiplies one vector for each token. The other weights are biases."""
    for weight in weights:
        if weight.rank != 1:
            facts.count_macs(*tokens, *ranked(weight, 2, "a weight"))
