"""Matrix products that onnxruntime quantised, or fused with their neighbours."""

from __future__ import annotations

from typing import Any

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.rules.linalg import gemm, matmul_as
from shapesym.onnx.shapes.quantization import project
from shapesym.onnx.shapes.transformers import mix_experts
from shapesym.ops import matmul

rules = Registry()

rules.add("com.microsoft.FusedGemm", gemm)


@rules.rule("com.microsoft.MatMulInteger16")
def wide_integer_matmul(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    unsigned = a.dtype == b.dtype == "uint16"
    return matmul_as(facts, a, b, a.dtype and b.dtype and ("uint32" if unsigned else "int32"))


@rules.rule("com.microsoft.DynamicQuantizeMatMul", "com.microsoft.GemmFastGelu")
def matmul_in_first_dtype(facts: Facts, a: Tensor, b: Tensor, *others: Tensor | None) -> Tensor:
    return matmul_as(facts, a, b, a.dtype)


@rules.rule("com.microsoft.MatMulIntegerToFloat")
def matmul_in_scale_dtype(
    facts: Facts, a: Tensor, b: Tensor, scale: Tensor, *others: Tensor | None
) -> Tensor:
    return matmul_as(facts, a, b, scale.dtype)


@rules.rule("com.microsoft.QGemm")
def quantized_gemm(
    facts: Facts,
    a: Tensor,
    a_scale: Tensor,
    a_zero: Tensor,
    b: Tensor,
    b_scale: Tensor,
    b_zero: Tensor | None = None,
    bias: Tensor | None = None,
    scale: Tensor | None = None,
    zero: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    dtype = zero.dtype if zero else "float32"
    return gemm(facts, a.like(dtype), b.like(dtype), bias, **attributes)


@rules.rule("com.microsoft.MatMulNBits")
def matmul_n_bits(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    scales: Tensor,
    zeros: Tensor | None = None,
    groups: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    K: int,
    N: int,
) -> Tensor:
    return project(facts, a, K, N, bias)


@rules.rule("com.microsoft.MatMulBnb4")
def matmul_bnb4(
    facts: Facts, a: Tensor, b: Tensor, scales: Tensor, *, K: int, N: int, transB: int = 1
) -> Tensor:
    return project(facts, a, K, N) if transB else project(facts, a, N, K)


@rules.rule(
    "com.microsoft.FusedMatMul", "com.microsoft.FusedMatMulActivation",
    "com.microsoft.TransposeMatMul",
)  # fmt: skip
def fused_matmul(
    facts: Facts,
    a: Tensor,
    b: Tensor,
    *,
    transA: int = 0,
    transB: int = 0,
    transBatchA: int = 0,
    transBatchB: int = 0,
) -> Tensor:
    return matmul(
        facts, _turned(facts, a, transBatchA, transA), _turned(facts, b, transBatchB, transB)
    )


def _turned(facts: Facts, x: Tensor, rows_first: int, transposed: int) -> Tensor:
    """An operand as the product sees it. With `rows_first`, its rows come before its batch."""
    if x.shape is None or len(x.shape) < 2:
        return x
    *batch, rows, columns = range(len(x.shape))
    if rows_first:
        rows, *batch = *batch, rows
    return ops.transpose(facts, x, [*batch, *((columns, rows) if transposed else (rows, columns))])


@rules.rule("com.microsoft.CDist")
def distances(facts: Facts, a: Tensor, b: Tensor) -> Tensor:
    return gemm(facts, a, b, transB=1)


@rules.rule("com.microsoft.MoE", "com.microsoft.QMoE")
def mixture_of_experts(
    facts: Facts, x: Tensor, routing: Tensor, weights: Tensor, *others: Tensor | None
) -> Tensor:
    return mix_experts(facts, x, routing, weights)
