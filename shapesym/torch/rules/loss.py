"""Losses and distances."""

from __future__ import annotations

from shapesym import Facts, Tensor
from shapesym.ops import elementwise, reduce
from shapesym.torch.tables import AtenRules

rules = AtenRules()
_UNREDUCED = 0  # of a loss's `reduction`


@rules.aten("""mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy
    binary_cross_entropy_with_logits""")
def elementwise_loss(facts: Facts, x: Tensor, target: Tensor, *, reduction: int) -> Tensor:
    dtype = x.dtype if x.dtype == target.dtype else None
    each = elementwise(facts, x.like(dtype), target.like(dtype))
    return each if reduction == _UNREDUCED else reduce(facts, each)


@rules.aten("cross_entropy_loss nll_loss_nd nll_loss")
def class_loss(facts: Facts, x: Tensor, target: Tensor, *, reduction: int) -> Tensor:
    dtype = x.dtype if target.dtype in ("int64", x.dtype) else None
    classes = [0 if x.rank == 1 else 1]
    return reduce(facts, x.like(dtype), classes if reduction == _UNREDUCED else None)


@rules.aten("cosine_similarity")
def cosine_similarity(facts: Facts, a: Tensor, b: Tensor, axis: int) -> Tensor:
    dtype = a.dtype if a.dtype == b.dtype else None
    return reduce(facts, elementwise(facts, a.like(dtype), b.like(dtype)), [axis])
