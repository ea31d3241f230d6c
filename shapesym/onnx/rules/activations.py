"""Softmax and the gated units."""

from __future__ import annotations

from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops.nn import activations
from shapesym.ops.operands import equal_shapes, shared_dtype
from shapesym.values import Tensor

rules = Registry()


rules.add("Hardmax LogSoftmax Softmax LpNormalization", activations.softmax)


@rules.rule("GeGLU", "SwiGLU")
def gated_unit(facts: Facts, gate: Tensor, x: Tensor) -> Tensor:
    return Tensor(equal_shapes(facts, gate.shape, x.shape), shared_dtype(gate, x))
