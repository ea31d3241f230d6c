"""onnxruntime's operators that keep the shape of their operand."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.rules.pointwise import identity

rules = Registry()


rules.add(
    """com.microsoft.BiasSoftmax com.microsoft.GatedAdd com.microsoft.GatedRMSNorm
    com.microsoft.Gelu com.microsoft.Inverse com.microsoft.LongformerAttention
    com.microsoft.MRotaryEmbedding com.microsoft.QuickGelu com.microsoft.ScaledSiLU
    com.microsoft.Trilu""",
    ops.like,
)
rules.add("com.microsoft.GatherND", ops.gather_nd)
rules.add("MemcpyFromHost MemcpyToHost", identity)


@rules.rule("com.microsoft.MurmurHash3")
def murmur_hash(facts: Facts, x: Tensor, *, positive: int = 1) -> Tensor:
    return x.like("uint32" if positive else "int32")
