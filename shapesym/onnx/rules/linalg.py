"""Matrix products, quantised ones too, Einsum and Trilu."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.shapes.transformers import grouped_matmul
from shapesym.ops import matmul
from shapesym.rules import ranked

rules = Registry()

rules.add("MatMul", ops.matmul)
rules.add("Det", ops.determinant)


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
    return ops.gemm(facts, a, b, c, transpose_a=flip_a, transpose_b=flip_b)


@rules.rule("Einsum")
def einsum(facts: Facts, *tensors: Tensor, equation: str) -> Tensor:
    return ops.einsum(facts, *tensors, equation=equation)


rules.add("Trilu", ops.triangular)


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
