"""Matrix products."""

from __future__ import annotations

from collections.abc import Callable

from shapesym import UNKNOWN, Facts, Tensor, ops
from shapesym.ops import transpose
from shapesym.rules import Signature, broadcast_onto
from shapesym.torch.dtypes import common, is_integral
from shapesym.torch.tables import AtenRules

rules = AtenRules()


def _product(text: str, contracts: bool = True) -> Callable[..., Tensor]:
    signature = Signature(text)

    def rule(facts: Facts, a: Tensor, b: Tensor, *, out_dtype: str | None = None) -> Tensor:
        (result,) = signature(facts, a, b)
        if contracts:
            facts.count_macs(*(a.shape or [UNKNOWN])[-1:], *result.shape or ())
        return result.like(out_dtype or common([a.dtype, b.dtype]))

    return rule


def _added(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, bias, a, b, *, out_dtype=None: broadcast_onto(
        facts, product(facts, a, b, out_dtype=out_dtype), bias
    )


_mm, _bmm, _mv = map(_product, ["n k, k m -> n m", "b n k, b k m -> b n m", "n k, k -> n"])


@rules.aten("linear")
def linear(facts: Facts, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return broadcast_onto(facts, ops.matmul(facts, x, transpose(facts, weight)), bias)


@rules.aten("einsum")
def einsum(facts: Facts, equation: str, tensors: list[Tensor]) -> Tensor:
    # Mixed dtypes are promoted, and integers widened, only on some of PyTorch's paths.
    dtypes = {x.dtype for x in tensors}
    dtype = dtypes.pop() if len(dtypes) == 1 else None
    stays = dtype == "int64" or not is_integral(dtype)
    return ops.einsum(
        facts, *[x.like(dtype if stays else None) for x in tensors], equation=equation
    )


rules.table({
    "matmul linalg_matmul": ops.matmul,
    "mm": _mm,
    "bmm": _bmm,
    "mv": _mv,
    "addmm": _added(_mm),
    "baddbmm": _added(_bmm),
    "addmv": _added(_mv),
    "dot vdot": _product("n, n -> "),
    "outer ger": _product("n, m -> n m", contracts=False),
    "cdist _cdist_forward": _product("... n k, ... m k -> ... n m", contracts=False),
})  # fmt: skip
