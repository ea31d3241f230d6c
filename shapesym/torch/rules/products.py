"""Products of matrices, attention and recurrent layers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from shapesym.engine.signatures import Signature
from shapesym.facts import Facts
from shapesym.ops import linalg
from shapesym.ops.layout import transpose
from shapesym.ops.nn.attention import attend
from shapesym.ops.nn.recurrent import recurrent_output
from shapesym.ops.pointwise import broadcast_onto
from shapesym.torch.dtypes import common, is_integral
from shapesym.torch.tables import AtenRules, listed
from shapesym.values import Tensor

rules = AtenRules()


def _product(text: str) -> Callable[..., Tensor]:
    signature = Signature(text)

    def rule(facts: Facts, a: Tensor, b: Tensor, *, out_dtype: str | None = None) -> Tensor:
        (result,) = signature(facts, a, b)
        return result.like(out_dtype or common([a.dtype, b.dtype]))

    return rule


def _added(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, bias, a, b, *, out_dtype=None: broadcast_onto(
        facts, product(facts, a, b, out_dtype=out_dtype), bias
    )


_mm, _bmm, _mv = map(_product, ["n k, k m -> n m", "b n k, b k m -> b n m", "n k, k -> n"])


@rules.aten("linear")
def linear(facts: Facts, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return broadcast_onto(facts, linalg.matmul(facts, x, transpose(facts, weight)), bias)


@rules.aten("einsum")
def einsum(facts: Facts, equation: str, tensors: list[Tensor]) -> Tensor:
    # Mixed dtypes are promoted, and integers widened, only on some of PyTorch's paths.
    dtypes = {x.dtype for x in tensors}
    dtype = dtypes.pop() if len(dtypes) == 1 else None
    stays = dtype == "int64" or not is_integral(dtype)
    return linalg.einsum(facts, equation, *[x.like(dtype if stays else None) for x in tensors])


@rules.aten("scaled_dot_product_attention")
def attention(
    facts: Facts, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, *, enable_gqa: bool
) -> Tensor:
    return attend(facts, query, key, value, mask, enable_gqa)


@rules.aten("lstm.input gru.input rnn_tanh.input rnn_relu.input")
def recurrent(facts: Facts, x: Tensor, state: Any, *, bidirectional: bool) -> list[Tensor]:
    states = [own.like(own.dtype) for own in listed(state)]
    return [recurrent_output(facts, x, states[0], 1 + bidirectional), *states]


rules.table({
    "matmul linalg_matmul": linalg.matmul,
    "mm": _mm,
    "bmm": _bmm,
    "mv": _mv,
    "addmm": _added(_mm),
    "baddbmm": _added(_bmm),
    "addmv": _added(_mv),
    "dot vdot": _product("n, n -> "),
    "outer ger": _product("n, m -> n m"),
    "cdist _cdist_forward": _product("... n k, ... m k -> ... n m"),
    "gru_cell rnn_tanh_cell rnn_relu_cell": lambda facts, x, state: state.like(state.dtype),
    "lstm_cell": lambda facts, x, states: [state.like(state.dtype) for state in states],
})  # fmt: skip
