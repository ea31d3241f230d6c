"""Mixtures of experts: each token goes through a few of many weight matrices."""

from __future__ import annotations

from shapesym.dims import UNKNOWN, product
from shapesym.facts import Facts
from shapesym.ops.expectations import require_shape
from shapesym.ops.indexing import require_in_range
from shapesym.ops.operands import ranked
from shapesym.values import Tensor


def grouped_matmul(
    facts: Facts, x: Tensor, weights: Tensor, choices: Tensor, bias: Tensor | None, transposed: bool
) -> Tensor:
    """Each row of `x` times each of the matrices in `weights` that its row of `choices` names."""
    tokens, inner = ranked(x, 2, "the tokens")
    matrix = (UNKNOWN, inner) if transposed else (inner, UNKNOWN)
    groups, *sides = require_shape(facts, weights, (UNKNOWN, *matrix), "the weights")
    groups, width = require_shape(facts, bias, (groups, sides[0 if transposed else 1]), "the bias")
    require_in_range(facts, choices, groups)
    return Tensor(
        (*require_shape(facts, choices, (tokens, UNKNOWN), "the choices"), width), x.dtype
    )


def mix_experts(facts: Facts, x: Tensor, routing: Tensor, weights: Tensor) -> Tensor:
    """Like `x`, each of whose tokens has a row of `routing` with a score for each expert."""
    tokens = UNKNOWN if x.shape is None else product(x.shape[:-1])
    experts = weights.shape[0] if weights.shape else UNKNOWN
    require_shape(facts, routing, (tokens, experts), "the routing scores")
    return x.like(x.dtype)
