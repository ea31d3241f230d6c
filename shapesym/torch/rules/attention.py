"""Scaled dot-product attention."""

from __future__ import annotations

from shapesym.facts import Facts
from shapesym.ops.nn.attention import attend
from shapesym.torch.tables import AtenRules
from shapesym.values import Tensor

rules = AtenRules()


@rules.aten("scaled_dot_product_attention")
def attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, enable_gqa: bool
) -> Tensor:
    return attend(facts, query, key, value, mask, enable_gqa)
