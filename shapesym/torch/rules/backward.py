"""Backward operators. A gradient has the shape of what it is the gradient of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor
from shapesym.rules import axis_size, sizes
from shapesym.torch.tables import AtenRules, pointwise

rules = AtenRules()


def _like(*names: str) -> Callable[..., Any]:
    """The gradients of some arguments."""

    def rule(facts: Facts, **arguments: Any) -> Any:
        found = [arguments[name] or Tensor(None) for name in names]
        return _masked([x.like(x.dtype) for x in found], arguments.get("output_mask"))

    return rule


def _masked(gradients: list[Tensor], wanted: list[bool] | None) -> Tensor | list[Tensor]:
    """A gradient that is not wanted is None, unless the kernel computes it anyway."""
    if wanted is not None:
        pairs = zip(gradients, wanted, strict=True)
        return [x if is_wanted else replace(x, optional=True) for x, is_wanted in pairs]
    return gradients if len(gradients) > 1 else gradients[0]


@rules.aten("convolution_backward")
def convolution(
    facts: Facts,
    gradient: Tensor,
    x: Tensor,
    weight: Tensor,
    *,
    transposed: bool,
    groups: Dim,
    output_mask: list[bool],
) -> Any:
    filters = axis_size(weight, 1) * groups if transposed else axis_size(weight, 0)
    bias = Tensor([filters], weight.dtype)
    # The gradients of the input and of the weight each cost as much as the convolution.
    positions = (x if transposed else gradient).shape or [UNKNOWN]
    facts.count_macs(sum(output_mask[:2]), positions[0], *positions[2:], *weight.shape or [UNKNOWN])
    return _masked([x.like(x.dtype), weight.like(weight.dtype), bias], output_mask)


@rules.aten("native_batch_norm_backward batch_norm_backward native_group_norm_backward")
def channel_norm(
    facts: Facts, gradient: Tensor, x: Tensor, *, weight: Tensor | None, output_mask: list[bool]
) -> Any:
    parameter = Tensor([axis_size(x, 1)], _parameter_dtype(x, weight))
    return _masked([x.like(x.dtype), parameter, parameter], output_mask)


@rules.aten("native_layer_norm_backward _fused_rms_norm_backward")
def layer_norm(
    facts: Facts,
    gradient: Tensor,
    x: Tensor,
    shape: list[Dim],
    *,
    weight: Tensor | None,
    output_mask: list[bool],
) -> Any:
    parameters = [Tensor(shape, _parameter_dtype(x, weight))] * (len(output_mask) - 1)
    return _masked([x.like(x.dtype), *parameters], output_mask)


def _parameter_dtype(x: Tensor, weight: Tensor | None) -> str | None:
    """Kernels differ in whether they widen the half types for a missing weight."""
    return weight.dtype if weight else x.dtype if x.dtype in ("float32", "float64") else None


@rules.aten("select_backward slice_backward diagonal_backward unfold_backward")
def view(facts: Facts, gradient: Tensor, shape: list[Dim]) -> Tensor:
    return Tensor(sizes(facts, shape), gradient.dtype)


@rules.aten("""upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward
    _upsample_nearest_exact1d_backward _upsample_nearest_exact2d_backward
    _upsample_nearest_exact3d_backward upsample_linear1d_backward upsample_bilinear2d_backward
    upsample_bicubic2d_backward upsample_trilinear3d_backward _upsample_bilinear2d_aa_backward
    _upsample_bicubic2d_aa_backward masked_scatter_backward""")
def resampling(facts: Facts, gradient: Tensor, _: Any, shape: list[Dim]) -> Tensor:
    return view(facts, gradient, shape)


@rules.aten("""embedding_backward embedding_dense_backward _embedding_bag_backward
    _embedding_bag_dense_backward""")
def embedding(facts: Facts, gradient: Tensor, *, num_weights: Dim) -> Tensor:
    return Tensor([num_weights, axis_size(gradient, -1)], gradient.dtype)


@rules.aten("_softmax_backward_data _log_softmax_backward_data")
def softmax(facts: Facts, gradient: Tensor, *, input_dtype: str) -> Tensor:
    # Only on a GPU does the result go back to the half type that the forward pass widened.
    return gradient.like(input_dtype if input_dtype == gradient.dtype else None)


@rules.aten("""_scaled_dot_product_flash_attention_for_cpu_backward
    _scaled_dot_product_flash_attention_backward _scaled_dot_product_cudnn_attention_backward""")
def attention(facts: Facts, gradient: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Any:
    facts.count_macs(UNKNOWN)  # kernels differ in how much they recompute
    return [x.like(x.dtype) for x in (query, key, value)]


@rules.aten("_scaled_dot_product_efficient_attention_backward")
def attention_with_bias(facts: Facts, *, grad_input_mask: list[bool], **arguments: Any) -> Any:
    facts.count_macs(UNKNOWN)
    return _like("query", "key", "value", "attn_bias")(
        facts, **arguments, output_mask=grad_input_mask
    )


rules.table({
    """elu_backward hardshrink_backward hardsigmoid_backward hardswish_backward hardtanh_backward
    leaky_relu_backward mish_backward softplus_backward softshrink_backward
    _prelu_kernel_backward mse_loss_backward smooth_l1_loss_backward""": pointwise,
    """avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward
    _adaptive_avg_pool3d_backward adaptive_max_pool2d_backward adaptive_max_pool3d_backward
    max_pool2d_backward max_pool2d_with_indices_backward max_pool3d_with_indices_backward
    fractional_max_pool2d_backward fractional_max_pool3d_backward reflection_pad1d_backward
    reflection_pad2d_backward reflection_pad3d_backward replication_pad1d_backward
    replication_pad2d_backward replication_pad3d_backward glu_backward log_sigmoid_backward
    rrelu_with_noise_backward _pdist_backward nll_loss_backward nll_loss2d_backward
    binary_cross_entropy_backward multi_margin_loss_backward multilabel_margin_loss_backward
    soft_margin_loss_backward huber_loss_backward""": _like("self"),
    "_ctc_loss_backward": _like("log_probs"),
    "_segment_reduce_backward": _like("data"),
    "_weight_norm_interface_backward": _like("saved_v", "saved_g"),
    "grid_sampler_2d_backward grid_sampler_3d_backward": _like("input", "grid"),
    "_cdist_backward": "... n m, ... n k, ... m k -> ... n k",
    "_embedding_bag_per_sample_weights_backward": lambda facts, gradient, _, indices: (
        indices.like(gradient.dtype)
    ),
})  # fmt: skip
