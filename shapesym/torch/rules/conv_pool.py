"""Convolutions, pools, unfold and fold."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor, ops, select
from shapesym.rules import axis_size, with_axis_size, with_last_sizes
from shapesym.torch.shapes import is_empty, require_non_empty, with_batch
from shapesym.torch.tables import AtenRules, with_indices

rules = AtenRules()


def _steps(given: Any) -> Any:
    """A list of one item stands for every axis."""
    return given[0] if isinstance(given, list) and len(given) == 1 else given


def _convolution(is_transposed: bool) -> Callable[..., Tensor]:
    def rule(
        facts: Facts,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: list[Dim],
        padding: list[Dim] | str,
        *,
        dilation: list[Dim],
        groups: int,
        transposed: bool = is_transposed,
        output_padding: Any = 0,
    ) -> Tensor:
        options = {"strides": _steps(stride), "dilations": _steps(dilation), "groups": groups}
        options["padding"] = 0 if padding == "valid" else _steps(padding)
        if transposed:
            options["output_padding"] = _steps(output_padding)
        convolve = ops.conv_transpose if transposed else ops.conv

        def layer(y: Tensor) -> Tensor:
            result = convolve(facts, y, weight, bias, **options)
            has_no_channels = is_empty(facts, axis_size(y, 1))  # and then neither has the result
            return with_axis_size(result, 1, select(has_no_channels, 0, axis_size(result, 1)))

        if weight.rank is None or x.rank is None:
            facts.count_macs(UNKNOWN)
            return Tensor(None, x.dtype)
        return with_batch(facts, x, weight.rank, layer)

    return rule


def _pool(rank: int) -> Callable[..., Tensor]:
    def rule(
        facts: Facts,
        x: Tensor,
        kernel: list[Dim],
        stride: list[Dim],
        padding: list[Dim],
        *,
        ceil_mode: bool,
        dilation: Any = 1,
    ) -> Tensor:
        sizes = kernel * (rank // len(kernel))
        options = {"strides": _steps(stride or sizes), "padding": _steps(padding)}
        options |= {"dilations": _steps(dilation), "ceil_mode": ceil_mode}
        pooled = with_batch(facts, x, rank + 2, lambda y: ops.pool(facts, y, sizes, **options))
        return require_non_empty(facts, pooled, rank)

    return rule


def _with_indices(pool: Callable[..., Tensor]) -> Callable[..., list[Tensor]]:
    @wraps(pool)
    def rule(*arguments: Any, **keywords: Any) -> list[Tensor]:
        return with_indices(pool(*arguments, **keywords))

    return rule


@rules.aten("im2col")
def unfold(
    facts: Facts, x: Tensor, kernel: Any, dilation: Any, padding: Any, stride: Any
) -> Tensor:
    return with_batch(
        facts, x, 4, lambda y: ops.unfold(facts, y, kernel, stride, padding, dilation)
    )


@rules.aten("col2im")
def fold(
    facts: Facts, x: Tensor, size: Any, kernel: Any, dilation: Any, padding: Any, stride: Any
) -> Tensor:
    options = {"strides": stride, "padding": padding, "dilations": dilation}
    return with_batch(facts, x, 3, lambda y: ops.fold(facts, y, size, kernel, **options))


for _rank in (1, 2, 3):
    rules.table({
        f"conv{_rank}d": _convolution(False),
        f"conv_transpose{_rank}d": _convolution(True),
        f"max_pool{_rank}d avg_pool{_rank}d": _pool(_rank),
        f"max_pool{_rank}d_with_indices": _with_indices(_pool(_rank)),
        f"adaptive_avg_pool{_rank}d _adaptive_avg_pool{_rank}d": with_last_sizes,
        f"adaptive_max_pool{_rank}d": _with_indices(with_last_sizes),
    })  # fmt: skip


rules.table({
    "convolution _convolution": _convolution(False),
    "max_unpool2d max_unpool3d": lambda facts, x, _, size: with_last_sizes(facts, x, size),
    "glu": ops.glu,
    "fractional_max_pool2d fractional_max_pool3d": lambda facts, x, _, size: with_indices(
        with_last_sizes(facts, x, size)
    ),
})  # fmt: skip
