"""The normalisations and Dropout."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.types import element_type
from shapesym.rules import require_shape

rules = Registry()
rules.add("LRN MeanVarianceNormalization", ops.like)
rules.add("InstanceNormalization", ops.channel_norm)


@rules.rule("BatchNormalization")
def batch_norm(
    facts: Facts,
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    spatial: int = 1,
) -> tuple[Tensor, ...]:
    result = ops.channel_norm(facts, x, *(scale, bias, mean, variance) if spatial else ())
    return result, *[mean.like(mean.dtype)] * 4


@rules.rule("GroupNormalization")
def group_norm_by_group(facts: Facts, x: Tensor, *parameters: Tensor, num_groups: int) -> Tensor:
    for parameter in parameters:
        require_shape(facts, parameter, (num_groups,), "a parameter")
    return ops.channel_norm(facts, x, groups=num_groups)


@rules.rule("GroupNormalization", since=21)
def group_norm(facts: Facts, x: Tensor, *parameters: Tensor, num_groups: int) -> Tensor:
    return ops.channel_norm(facts, x, *parameters, groups=num_groups)


@rules.rule("LayerNormalization")
def layer_norm(
    facts: Facts, x: Tensor, *parameters: Tensor | None, axis: int = -1, stash_type: int = 1
) -> tuple[Tensor, ...]:
    result, statistic = ops.layer_norm(facts, x, *parameters, axis=axis)
    return result, *[statistic.like(element_type(stash_type))] * 2


@rules.rule("RMSNormalization")
def rms_norm(facts: Facts, x: Tensor, scale: Tensor, *, axis: int = -1) -> Tensor:
    return ops.layer_norm(facts, x, scale, axis=axis)[0].like(scale.dtype)


@rules.rule("Dropout")
def dropout(
    facts: Facts, x: Tensor, *options: Tensor | None, version: int = 10
) -> tuple[Tensor, Tensor]:
    return x.like(x.dtype), x.like("bool" if version >= 10 else x.dtype)
