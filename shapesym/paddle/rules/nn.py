"""Normalisations, dropout, softmax, attention, recurrent layers and losses."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor, Value, ops
from shapesym.paddle.rules.common import channels_first, items_of, table
from shapesym.rules import (
    Shape,
    axis_size,
    product,
    ranked,
    require_multiple,
    require_shape,
    with_axis_size,
)

rules = table({
    """softmax log_softmax gumbel_softmax rrelu lrn norm rms_norm affine_channel quantize_linear
    fused_softmax_mask fused_softmax_mask_upper_triangle fused_dropout_add add_position_encoding
    dropout bce_loss hinge_loss log_loss huber_loss sigmoid_cross_entropy_with_logits""": ops.like,
    """fake_quantize_abs_max fake_quantize_dequantize_abs_max fake_channel_wise_quantize_abs_max
    fake_channel_wise_quantize_dequantize_abs_max fake_quantize_dequantize_moving_average_abs_max
    fake_dequantize_max_abs""": ops.like,
    "kldiv_loss": lambda facts, x, labels, *, reduction: Tensor(
        x.shape if reduction == "none" else (), x.dtype
    ),
    "dequantize_linear": lambda facts, x, scale, *others: x.like(scale.dtype),
    "maxout": lambda facts, x, *, groups, axis: with_axis_size(
        x, axis, require_multiple(facts, axis_size(x, axis), groups)
    ),
    "swiglu": lambda facts, x, y=None: ops.glu(facts, x) if y is None else x.like(x.dtype),
    "flash_attn memory_efficient_attention": lambda facts, query, key, value, *others: (
        with_axis_size(query, -1, axis_size(value, -1))
    ),
    "fused_rotary_position_embedding": lambda facts, *operands: [
        UNKNOWN if x is None else x.like(x.dtype) for x in operands[:3]
    ],
    "cross_entropy_with_softmax": lambda facts, x, labels, *, axis: (
        x.like(x.dtype), with_axis_size(x, axis, 1)
    ),
    "nll_loss": lambda facts, x, labels, weights=None, *, reduction: ops.nll_loss(
        facts, x, labels, weights, reduction != "none"
    ),
})  # fmt: skip


def _channel_norm(statistic: Callable[[Dim, Dim, int], Shape], count: int) -> Callable[..., Any]:
    """A rule that also gives `count` statistics, shaped by the batch, channels and groups."""

    def rule(
        facts: Facts, x: Tensor, *weights: Tensor | None, groups: int = 1, data_format: str = "NCHW"
    ) -> list[Tensor]:
        result = channels_first(
            facts, x, data_format, lambda x: ops.channel_norm(facts, x, *weights, groups=groups)
        )
        channels = axis_size(x, -1 if data_format.endswith("C") else 1)
        shape = statistic(axis_size(x, 0), channels, groups)
        return [result, *[Tensor(shape, _statistic_dtype(x))] * count]

    return rule


def _statistic_dtype(x: Tensor) -> str | None:
    return "float32" if x.dtype in ("float16", "bfloat16") else x.dtype


rules.add("batch_norm sync_batch_norm", _channel_norm(lambda n, c, groups: (c,), count=4))
rules.add("group_norm", _channel_norm(lambda n, c, groups: (n, groups), count=2))
rules.add("instance_norm", _channel_norm(lambda n, c, groups: (n * c,), count=2))


@rules.rule("layer_norm")
def layer_norm(
    facts: Facts, x: Tensor, *weights: Tensor | None, begin_norm_axis: int
) -> list[Tensor]:
    """The result, its means and its variances. The weights are flat."""
    if x.shape is not None:
        for weight in weights:
            require_shape(facts, weight, (product(x.shape[begin_norm_axis:]),), "a weight")
    statistic = Tensor(x.shape and x.shape[:begin_norm_axis], _statistic_dtype(x))
    return [x.like(x.dtype), statistic, statistic]


@rules.rule("rnn")
def rnn(
    facts: Facts,
    x: Tensor,
    states: Value,
    weights: Value,
    lengths: Tensor | None = None,
    *others: Value,
    is_bidirec: bool,
    hidden_size: int,
    num_layers: int,
) -> list[Value]:
    """All layers of an RNN, GRU or LSTM, on `[steps, batch, features]`."""
    steps, batch, features = ranked(x, 3, "the input")
    directions = 2 if is_bidirec else 1
    matrices = (items_of(weights) or [Tensor(None)])[: 2 * directions * num_layers]
    require_shape(facts, matrices[0], (UNKNOWN, features), "the first weight")
    require_shape(facts, lengths, (batch,), "the lengths")
    for state in items_of(states) or ():
        require_shape(facts, state, (num_layers * directions, batch, hidden_size), "a state")
    for matrix in matrices:
        facts.count_macs(steps, batch, *ranked(matrix, 2, "a weight"))
    return [Tensor((steps, batch, directions * hidden_size), x.dtype), UNKNOWN, states]


@rules.rule("viterbi_decode")
def viterbi_decode(facts: Facts, scores: Tensor, *others: Tensor) -> list[Tensor]:
    """The best score of each sequence, and its path, which is as long as the longest of them."""
    batch, _, _ = ranked(scores, 3, "the scores")
    return [Tensor([batch], scores.dtype), Tensor([batch, UNKNOWN], "int64")]
