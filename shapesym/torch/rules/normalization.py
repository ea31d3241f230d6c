"""Normalisations, with their statistics."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.rules import axis_size, require_last_sizes
from shapesym.torch.tables import AtenRules

rules = AtenRules()


def _statistic_dtype(x: Tensor) -> str | None:
    """Kernels differ in whether they widen the half types."""
    return x.dtype if x.dtype in ("float32", "float64") else None


@rules.aten("layer_norm rms_norm")
def layer_norm(facts: Facts, x: Tensor, sizes: list[Dim]) -> Tensor:
    return require_last_sizes(facts, x, sizes)


@rules.aten("native_layer_norm")
def layer_norm_with_statistics(facts: Facts, x: Tensor, sizes: list[Dim]) -> list[Tensor]:
    result, statistic = ops.layer_norm(facts, layer_norm(facts, x, sizes), axis=-len(sizes))
    return [result, *[statistic.like(_statistic_dtype(x))] * 2]


@rules.aten("batch_norm instance_norm group_norm")
def channel_norm(
    facts: Facts,
    x: Tensor,
    *,
    weight: Tensor | None,
    running_mean: Tensor | None = None,
    num_groups: int = 1,
) -> Tensor:
    return ops.channel_norm(facts, x, weight, running_mean, groups=num_groups)


@rules.aten("native_group_norm")
def group_norm_with_statistics(
    facts: Facts, x: Tensor, weight: Tensor | None, *, N: Dim, group: int
) -> list[Tensor]:
    statistic = Tensor([N, group], _statistic_dtype(x))
    return [ops.channel_norm(facts, x, weight, groups=group), statistic, statistic]


@rules.aten("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def batch_norm_with_statistics(
    facts: Facts, x: Tensor, weight: Tensor | None, *, on_cpu: bool, training: bool = False
) -> list[Tensor]:
    result = ops.channel_norm(facts, x, weight)
    length = axis_size(result, 1) if training else 0 if on_cpu else UNKNOWN
    return [result, *[Tensor([length], _statistic_dtype(x))] * 2]


@rules.aten("_native_batch_norm_legit_functional")
def batch_norm_with_updates(
    facts: Facts,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    training: bool,
    *,
    on_cpu: bool,
) -> list[Tensor]:
    results = batch_norm_with_statistics(facts, x, weight, on_cpu=on_cpu, training=training)
    return [*results, mean.like(mean.dtype), variance.like(variance.dtype)]
