"""Products of matrices and tensors."""

from __future__ import annotations

from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops import linalg
from shapesym.ops.operands import ranked
from shapesym.values import Tensor

rules = Registry()

rules.add("MatMul", linalg.matmul)
rules.add("Det", linalg.determinant)


@rules.rule("Gemm")
def gemm(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    version: int = 29,
    **attributes: int,
) -> Tensor:
    if version < 29:
        a = Tensor(ranked(a, 2, "the first operand"), a.dtype)
    flip_a, flip_b = bool(attributes.get("transA")), bool(attributes.get("transB"))
    return linalg.gemm(facts, a, b, c, transpose_a=flip_a, transpose_b=flip_b)


@rules.rule("Einsum")
def einsum(facts: Facts, *tensors: Tensor, equation: str) -> Tensor:
    return linalg.einsum(facts, equation, *tensors)
