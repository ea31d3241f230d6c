"""Scaled dot-product attention."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import Facts, Tensor, ops, same_shape
from shapesym.rules import FALSE, axis_size, ranked
from shapesym.torch.dtypes import common
from shapesym.torch.shapes import is_empty
from shapesym.torch.tables import AtenRules

rules = AtenRules()


@rules.aten("scaled_dot_product_attention")
def attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, enable_gqa: bool
) -> Tensor:
    result = ops.scaled_dot_product_attention(facts, query, key, value, mask, enable_gqa)
    # With an empty operand, the kernel does not broadcast the query with the others.
    if (
        result.shape
        and query.shape
        and not same_shape(Tensor(result.shape[:-1]), Tensor(query.shape[:-1]), facts)
    ):
        dims = [size for x in (query, key, value) for size in x.shape or ()]
        if is_empty(facts, *dims) is not FALSE:
            return Tensor(None, result.dtype)
    return result


def _fused_result(facts: Facts, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """The fused kernels take `[batch, heads, length, size]`, and do not broadcast the query."""
    *rows, size = ranked(query, 4, "the query")
    facts.count_macs(*rows, axis_size(key, -2), size + axis_size(value, -1))
    return Tensor([*rows, axis_size(value, -1)], query.dtype)


@rules.aten("_scaled_dot_product_flash_attention_for_cpu")
def fused_on_cpu(facts: Facts, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
    """The result, and the log-sum-exp of each query's scores."""
    batch, heads, length, _ = ranked(query, 4, "the query")
    result = _fused_result(facts, query, key, value)
    return [
        result,
        Tensor([batch, heads, length], query.dtype and common([query.dtype, "float32"])),
    ]


def _fused(count: int) -> Callable[..., list[Tensor]]:
    """A GPU's kernel has `count` results. All but the first are laid out as its library likes."""
    return lambda facts, query, key, value: [
        _fused_result(facts, query, key, value),
        *[Tensor(None)] * (count - 1),
    ]


rules.table({
    "_scaled_dot_product_flash_attention _scaled_dot_product_cudnn_attention": _fused(9),
    "_scaled_dot_product_efficient_attention": _fused(4),
})  # fmt: skip
