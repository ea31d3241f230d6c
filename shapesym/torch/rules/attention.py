"""Scaled dot-product attention."""

from __future__ import annotations

from shapesym import Facts, Tensor, ops
from shapesym.torch.tables import AtenRules

rules = AtenRules()


@rules.aten("scaled_dot_product_attention")
def attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, enable_gqa: bool
) -> Tensor:
    return ops.scaled_dot_product_attention(facts, query, key, value, mask, enable_gqa)
