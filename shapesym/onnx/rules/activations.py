"""Softmax and the gated units."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.rules import equal_shapes, shared_dtype

rules = Registry()


rules.add("Hardmax LogSoftmax Softmax LpNormalization", ops.softmax)


@rules.rule("GeGLU", "SwiGLU")
def gated_unit(facts: Facts, gate: Tensor, x: Tensor) -> Tensor:
    return Tensor(equal_shapes(facts, gate.shape, x.shape), shared_dtype(gate, x))
