"""Normalisations, with their statistics."""

from __future__ import annotations

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops
from shapesym.rules import axis_size, product, require_last_sizes
from shapesym.torch.dtypes import shared
from shapesym.torch.tables import AtenRules, broadcast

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
    if x.rank == 1 or 0 in (x.shape or ()):  # an empty input is returned before any check
        facts.require_equal(product(x.shape or ()), 0, "a vector of {} has no channels")
        return x.like(x.dtype)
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


@rules.aten("_batch_norm_with_update")
def batch_norm_with_reserve(
    facts: Facts, x: Tensor, weight: Tensor | None, *, on_cpu: bool
) -> list[Tensor]:
    results = batch_norm_with_statistics(facts, x, weight, on_cpu=on_cpu, training=True)
    return [*results, Tensor([0 if on_cpu else UNKNOWN], "uint8")]


@rules.aten("_fused_rms_norm")
def rms_norm_with_statistic(facts: Facts, x: Tensor, sizes: list[Dim]) -> list[Tensor]:
    return layer_norm_with_statistics(facts, x, sizes)[:2]


rules.table({
    "_weight_norm": lambda facts, v, g: broadcast(facts, shared(v, g), v, g),
    "_weight_norm_interface": lambda facts, v, g: (v.like(v.dtype), g.like(_statistic_dtype(g))),
})  # fmt: skip
