"""Matrix products, normalisations, attention and losses."""

from __future__ import annotations

from collections.abc import Sequence

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import (
    Tensors,
    axis_size,
    broadcast_onto,
    equal_shapes,
    flat_tensors,
    ranked,
    require_multiple,
    require_shape,
)

rules = Registry()
rules.add("outer", "n, m -> n m")
rules.add("nn.softmax nn.log_softmax", ops.softmax)
rules.add("nn.dropout", lambda facts, x: [x.like(x.dtype)] * 2)


@rules.rule("matmul")
def matmul(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    """With an `out_dtype`, the operands may have two dtypes."""
    return ops.matmul(facts, a.like(None), b.like(None))


@rules.rule("einsum")
def einsum(facts: Facts, operands: Tensors, *, subscripts: str) -> Tensor:
    items = flat_tensors(operands)
    return Tensor(None) if items is None else ops.einsum(facts, *items, equation=subscripts)


@rules.rule("nn.layer_norm", "nn.rms_norm")
def normalise(facts: Facts, x: Tensor, *parameters: Tensor, axes: Sequence[int]) -> Tensor:
    """Each parameter has the sizes of `axes`."""
    for parameter in parameters:
        require_shape(facts, parameter, tuple(axis_size(x, a) for a in axes), "a parameter")
    return x.like(x.dtype)


@rules.rule("nn.group_norm", "nn.instance_norm")
def channel_norm(
    facts: Facts, x: Tensor, *parameters: Tensor, channel_axis: int, num_groups: int = 1
) -> Tensor:
    require_multiple(facts, axis_size(x, channel_axis), num_groups)
    return normalise(facts, x, *parameters, axes=[channel_axis])


@rules.rule("nn.batch_norm")
def batch_norm(facts: Facts, x: Tensor, *parameters: Tensor, axis: int) -> list[Tensor]:
    """The result, the running mean and the running variance."""
    statistic = Tensor([axis_size(x, axis)])
    return [normalise(facts, x, *parameters, axes=[axis]), statistic, statistic]


@rules.rule("nn.prelu")
def prelu(facts: Facts, x: Tensor, slopes: Tensor, *, axis: int) -> Tensor:
    is_shared = slopes.shape == (1,)
    return x.like(x.dtype) if is_shared else normalise(facts, x, slopes, axes=[axis])


@rules.rule("nn.attention", "nn.attention_bias")
def attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None = None
) -> Tensor:
    """Attention on `[batch, length, heads, size]`, with a bias `[batch, heads, queries, keys]`."""
    batch, queries, heads, size = ranked(query, 4, "the query")
    _, keys, groups, _ = ranked(key, 4, "the key")
    width = ranked(value, 4, "the value")[3]
    require_shape(facts, key, (batch, keys, groups, size), "the key")
    require_shape(facts, value, (batch, keys, groups, width), "the value")
    require_multiple(facts, heads, groups)
    broadcast_onto(facts, Tensor((batch, heads, queries, keys)), bias)
    facts.count_macs(batch, heads, queries, keys, size + width)
    return Tensor((batch, queries, heads, width), query.dtype)


@rules.rule("nn.cross_entropy_with_logits")
def cross_entropy(facts: Facts, scores: Tensor, labels: Tensor) -> Tensor:
    equal_shapes(facts, scores.shape, labels.shape)
    return Tensor((), scores.dtype)


@rules.rule("nn.nll_loss")
def nll_loss(
    facts: Facts, scores: Tensor, labels: Tensor, weights: Tensor | None = None, *, reduction: str
) -> Tensor:
    if scores.rank == 1:  # one sample
        return Tensor((), scores.dtype)
    return ops.nll_loss(facts, scores, labels.like(labels.dtype), weights, reduction != "none")
