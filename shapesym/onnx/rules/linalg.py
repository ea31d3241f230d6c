"""Matrix products, quantised ones too, Einsum and Trilu."""

from __future__ import annotations

from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops import linalg
from shapesym.ops.linalg import grouped_matmul, matmul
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


rules.add("Trilu", linalg.triangle)


def matmul_as(facts: Facts, a: Tensor, b: Tensor, dtype: str | None) -> Tensor:
    return matmul(facts, a.like(dtype), b.like(dtype))


@rules.rule("MatMulInteger")
def integer_matmul(facts: Facts, a: Tensor, b: Tensor, *zeros: Tensor | None) -> Tensor:
    return matmul_as(facts, a, b, "int32")


@rules.rule("QLinearMatMul")
def qlinear_matmul(
    facts: Facts,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor,
    scale: Tensor,
    zero: Tensor,
) -> Tensor:
    return matmul_as(facts, a, b, zero.dtype)


@rules.rule("GroupedMatMul")
def grouped(
    facts: Facts,
    x: Tensor,
    weights: Tensor,
    choices: Tensor,
    bias: Tensor | None = None,
    *,
    transB: int = 0,
) -> Tensor:
    return grouped_matmul(facts, x, weights, choices, bias, transposed=bool(transB))
