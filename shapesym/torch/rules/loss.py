"""Losses and distances."""

from __future__ import annotations

from typing import Any

from shapesym import UNKNOWN, Facts, Tensor, ops
from shapesym.rules import axis_size, equal_shapes
from shapesym.torch.dtypes import is_integral, shared
from shapesym.torch.tables import AtenRules, Dtypes, broadcast, reduce_axis

rules = AtenRules()
_UNREDUCED = 0  # of a loss's `reduction`


def _reduced(each: Tensor, reduction: int) -> Tensor:
    return each if reduction == _UNREDUCED else Tensor((), each.dtype)


@rules.aten("""mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy soft_margin_loss
    binary_cross_entropy_with_logits kl_div poisson_nll_loss margin_ranking_loss
    hinge_embedding_loss""")
def elementwise_loss(facts: Facts, *arguments: Any, reduction: int, dtypes: Dtypes) -> Tensor:
    return _reduced(broadcast(facts, dtypes[0], *arguments), reduction)


@rules.aten("cross_entropy_loss nll_loss_nd nll_loss nll_loss2d")
def class_loss(
    facts: Facts, x: Tensor, target: Tensor, weight: Tensor | None, *, reduction: int
) -> Tensor:
    """The target holds either classes or their probabilities."""
    dtype = shared(x, weight) if is_integral(target.dtype) else shared(x, weight, target)
    each = reduce_axis(facts, x.like(dtype), 0 if x.rank == 1 else 1)
    if target.dtype == "int64" and (x.rank or 0) > 1:
        each = Tensor(equal_shapes(facts, each.shape, target.shape), dtype)
    return _reduced(each, reduction)


@rules.aten("nll_loss_forward nll_loss2d_forward")
def class_loss_with_weight(facts: Facts, x: Tensor, target: Tensor, *, reduction: int) -> Any:
    return class_loss(facts, x, target, None, reduction=reduction), Tensor((), x.dtype)


@rules.aten("multi_margin_loss")
def margin_loss(facts: Facts, x: Tensor, target: Tensor, *, reduction: int) -> Tensor:
    if reduction != _UNREDUCED or target.shape == ():
        return Tensor((), x.dtype)
    return target.like(x.dtype)


@rules.aten("multilabel_margin_loss")
def multilabel_loss(facts: Facts, x: Tensor, *, reduction: int) -> Tensor:
    return _reduced(reduce_axis(facts, x.like(x.dtype), -1), reduction)


@rules.aten("multilabel_margin_loss_forward")
def multilabel_loss_with_mask(facts: Facts, x: Tensor, target: Tensor, *, reduction: int) -> Any:
    return multilabel_loss(facts, x, reduction=reduction), target.like(x.dtype)


@rules.aten("triplet_margin_loss")
def triplet_loss(
    facts: Facts, a: Tensor, b: Tensor, c: Tensor, *, reduction: int, dtypes: Dtypes
) -> Tensor:
    distances = [pairwise_distance(facts, a, other, dtypes=dtypes) for other in (b, c)]
    return _reduced(broadcast(facts, dtypes[0], *distances), reduction)


@rules.aten("cosine_embedding_loss")
def cosine_loss(
    facts: Facts, a: Tensor, b: Tensor, target: Tensor, *, reduction: int, dtypes: Dtypes
) -> Tensor:
    similarity = pairwise_distance(facts, a, b, dtypes=dtypes)
    return _reduced(broadcast(facts, dtypes[0], similarity, target), reduction)


@rules.aten("ctc_loss")
def ctc_loss(facts: Facts, x: Tensor, *, reduction: int) -> Tensor:
    return _reduced(Tensor(x.shape and x.shape[1:-1], x.dtype), reduction)


@rules.aten("_ctc_loss")
def ctc_loss_with_table(facts: Facts, x: Tensor) -> list[Tensor]:
    steps, batch = axis_size(x, 0), axis_size(x, 1)
    return [Tensor([batch], x.dtype), Tensor([batch, steps, UNKNOWN], x.dtype)]


@rules.aten("pairwise_distance")
def pairwise_distance(
    facts: Facts, a: Tensor, b: Tensor, *, dtypes: Dtypes, keepdim: bool = False
) -> Tensor:
    return reduce_axis(facts, broadcast(facts, dtypes[0], a, b), -1, keepdim)


@rules.aten("cosine_similarity")
def cosine_similarity(facts: Facts, a: Tensor, b: Tensor, axis: int, *, dtypes: Dtypes) -> Tensor:
    return reduce_axis(facts, broadcast(facts, dtypes[0], a, b), axis)


rules.table({
    "dist": lambda facts, a, b, *, dtypes: ops.reduce(facts, broadcast(facts, dtypes[0], a, b)),
    "cdist _cdist_forward _euclidean_dist": "... n k, ... m k -> ... n m",
    "pdist _pdist_forward": "n k -> n*(n - 1) // 2",
})  # fmt: skip
