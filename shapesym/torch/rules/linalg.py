"""Matrix products, factorisations and solvers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from itertools import zip_longest
from operator import itemgetter
from typing import Any

from shapesym import UNKNOWN, Dim, Facts, Tensor, all_of, eq, ops
from shapesym.rules import FALSE, axis_indices, axis_size, broadcast_onto, product, ranked
from shapesym.torch.dtypes import common, is_integral, shared
from shapesym.torch.shapes import is_empty
from shapesym.torch.tables import AtenRules, Dtypes, broadcast, reduce_axis, signature

rules = AtenRules()


def _product(text: str, contracts: bool = True) -> Callable[..., Tensor]:
    multiply = signature(text)

    def rule(facts: Facts, a: Tensor, b: Tensor, *, out_dtype: str | None = None) -> Tensor:
        result: Tensor = multiply(facts, a, b)
        if contracts:
            _count_macs(facts, a, axis_size(b, -1) if b.rank != 1 else 1)
        return result.like(out_dtype or common([a.dtype, b.dtype]))

    return rule


def _count_macs(facts: Facts, x: Tensor, times: Dim) -> None:
    facts.count_macs(*([UNKNOWN] if x.shape is None else x.shape), times)


def _added(product: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda facts, bias, a, b, *, out_dtype=None: broadcast_onto(
        facts, product(facts, a, b, out_dtype=out_dtype), bias
    )


_mm, _bmm, _mv = map(_product, ["n k, k m -> n m", "b n k, b k m -> b n m", "n k, k -> n"])
_bilinear = signature("... i, ... j, o i j -> ... o")
_outer = _product("n, m -> n m", contracts=False)


@rules.aten("addmv")
def add_matrix_vector(facts: Facts, bias: Tensor, matrix: Tensor, vector: Tensor) -> Tensor:
    """With an empty matrix, the kernel only scales the bias, and forgets to broadcast it."""
    result = _added(_mv)(facts, bias, matrix, vector)
    if bias.shape == result.shape or is_empty(facts, *ranked(matrix, 2)) is FALSE:
        return result
    return Tensor(None, result.dtype)


@rules.aten("addr")
def add_outer(facts: Facts, bias: Tensor, a: Tensor, b: Tensor, *, dtypes: Dtypes) -> Tensor:
    return broadcast_onto(facts, _outer(facts, a, b), bias).like(dtypes[0])


@rules.aten("linear")
def linear(facts: Facts, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return broadcast_onto(facts, ops.matmul(facts, x, ops.transpose(facts, weight)), bias)


@rules.aten("einsum")
def einsum(facts: Facts, equation: str, tensors: list[Tensor]) -> Tensor:
    # Mixed dtypes are promoted, and integers widened, only on some of PyTorch's paths.
    dtype = shared(*tensors)
    stays = dtype == "int64" or not is_integral(dtype)
    return ops.einsum(
        facts, *[x.like(dtype if stays else None) for x in tensors], equation=equation
    )


@rules.aten("tensordot")
def tensordot(facts: Facts, a: Tensor, b: Tensor, of_a: list[int], of_b: list[int]) -> Tensor:
    if a.shape is None or b.shape is None:
        facts.count_macs(UNKNOWN)
        return Tensor(None, a.dtype)
    of_a, of_b = axis_indices(of_a, len(a.shape)), axis_indices(of_b, len(b.shape))
    for i, j in zip(of_a, of_b, strict=True):
        facts.broadcast(a.shape[i], b.shape[j])
    left = [size for axis, size in enumerate(a.shape) if axis not in of_a]
    right = [size for axis, size in enumerate(b.shape) if axis not in of_b]
    facts.count_macs(*a.shape, *right)
    return Tensor(left + right, a.dtype)


@rules.aten("inner")
def inner(facts: Facts, a: Tensor, b: Tensor, *, dtypes: Dtypes) -> Tensor:
    if not a.shape or not b.shape:
        return broadcast(facts, dtypes[0], a, b)
    facts.require_equal(a.shape[-1], b.shape[-1], "the inner sizes {} and {} differ")
    return tensordot(facts, a, b, [-1], [-1])


@rules.aten("kron")
def kronecker(facts: Facts, a: Tensor, b: Tensor, *, dtypes: Dtypes) -> Tensor:
    if a.shape is None or b.shape is None:
        return Tensor(None, dtypes[0])
    pairs = zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1)
    return Tensor([product(pair) for pair in pairs][::-1], dtypes[0])


@rules.aten("bilinear")
def bilinear(facts: Facts, a: Tensor, b: Tensor, weight: Tensor) -> Any:
    _count_macs(facts, a, axis_size(weight, 0) * axis_size(weight, 2))
    _count_macs(facts, b, axis_size(weight, 0))
    return _bilinear(facts, a, b, weight)


@rules.aten("_trilinear")
def trilinear(facts: Facts, a: Tensor, b: Tensor, c: Tensor, *axes: Any) -> Tensor:
    facts.count_macs(UNKNOWN)
    operands = map(partial(ops.unsqueeze, facts), (a, b, c), axes)
    return ops.reduce(facts, broadcast(facts, a.dtype, *operands), axes[3])


@rules.aten("_grouped_mm")
def grouped_matmul(
    facts: Facts, a: Tensor, b: Tensor, offsets: Tensor | None, *, out_dtype: str | None
) -> Tensor:
    """`offsets` cuts a matrix into as many groups as the other operand has, or the inner axis."""
    texts: dict[Any, str] = {
        (2, 2): "n k, k m -> g n m",
        (2, 3): "n k, g k m -> n m",
        (3, 2): "g n k, k m -> n m",
        (3, 3): "g n k, g k m -> g n m",
    }
    _count_macs(
        facts, b if a.rank == 3 else a, axis_size(a, 1) if a.rank == 3 else axis_size(b, -1)
    )
    if (a.rank, b.rank) not in texts:
        return Tensor(None, out_dtype or a.dtype)
    result: Tensor = signature(texts[a.rank, b.rank])(
        facts, a, b, g=axis_size(offsets, 0) if offsets else UNKNOWN
    )
    return result.like(out_dtype or a.dtype)


def _by(*options: str, cases: dict[Any, str]) -> Callable[..., Any]:
    """A rule whose signature depends on some constant arguments."""
    chosen = {key: signature(text) for key, text in cases.items()}
    return lambda facts, **arguments: chosen[itemgetter(*options)(arguments)](facts, **arguments)


_LEFT, _RIGHT = "... n n, ... n k -> ... n k", "... n n, ... k n -> ... k n"
_solve_matrices = _by("left", cases={True: _LEFT, False: _RIGHT})
_lu_factor = signature("... m n -> ... m n, int32[... min(m, n)], int32[...]")


@rules.aten("linalg_solve")
def solve(facts: Facts, a: Tensor, b: Tensor, *, left: bool) -> Tensor:
    """`b` holds vectors if it is one or has the shape `a.shape[:-1]`, and otherwise matrices."""
    if a.shape is None or b.shape is None:
        return Tensor(None, a.dtype)
    has_vectors: bool | None = len(b.shape) == 1
    if not has_vectors and len(b.shape) == len(a.shape) - 1:
        has_vectors = facts.decide(all_of(*map(eq, a.shape, b.shape)))
    if has_vectors is None:
        return Tensor(None, a.dtype)
    rule = signature("... n n, ... n -> ... n") if has_vectors else _solve_matrices
    solution: Tensor = rule(facts, a=a, b=b, left=left)
    return solution


@rules.aten("_linalg_solve_ex")
def solve_with_factors(facts: Facts, a: Tensor, b: Tensor, *, left: bool) -> list[Tensor]:
    return [solve(facts, a, b, left=left), *_lu_factor(facts, a)]


@rules.aten("linalg_lu_solve linalg_ldl_solve")
def solve_factored(
    facts: Facts, factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True
) -> Any:
    return _solve_matrices(facts, a=factors, b=b, left=left)


@rules.aten("linalg_tensorsolve")
def solve_tensor(facts: Facts, a: Tensor, b: Tensor, last: list[int] | None) -> Tensor:
    shape = ops.move_axes(facts, a, last or [], range(-len(last or []), 0)).shape
    return Tensor(None if shape is None or b.rank is None else shape[b.rank :], a.dtype)


@rules.aten("linalg_tensorinv")
def invert_tensor(facts: Facts, x: Tensor, cut: int) -> Tensor:
    if x.shape is None:
        return Tensor(None, x.dtype)
    rows, columns = x.shape[:cut], x.shape[cut:]
    facts.require_equal(product(rows), product(columns), "a matrix of {} by {} is not square")
    return Tensor(columns + rows, x.dtype)


@rules.aten("linalg_vander")
def vandermonde(facts: Facts, x: Tensor, *, N: Dim | None) -> Tensor:
    rows = ops.at_least_rank(facts, x, 1).shape
    dtype = "int64" if is_integral(x.dtype) else x.dtype
    return Tensor(rows and (*rows, rows[-1] if N is None else N), dtype)


_THIN = "... m min(m, n), ... min(m, n) n"
_VALUES = "real[... min(m, n)]"


rules.table({
    "matmul linalg_matmul": ops.matmul,
    "mm": _mm,
    "bmm": _bmm,
    "mv": _mv,
    "addmm": _added(_mm),
    "baddbmm": _added(_bmm),
    "dot vdot": _product("n, n -> "),
    "outer ger": _outer,
    "addbmm": _added(_product("b n k, b k m -> n m")),
    "_addmm_activation": _added(_mm),
    "_int_mm": lambda facts, a, b: _mm(facts, a, b, out_dtype="int32"),
    "_sparse_mm": _mm,
    "sparse_sampled_addmm": lambda facts, mask, a, b: ops.matmul(facts, a, b),
    "linalg_multi_dot chain_matmul": lambda facts, chain: reduce(partial(ops.matmul, facts), chain),
    "cross linalg_cross": lambda facts, a, b: broadcast(facts, a.dtype, a, b),
    "linalg_vecdot": lambda facts, a, b, axis, *, dtypes: reduce_axis(
        facts, broadcast(facts, dtypes[0], a, b), axis
    ),
    "trace": lambda facts, x, *, dtypes: Tensor((), dtypes[0]),

    """cholesky cholesky_inverse linalg_cholesky inverse linalg_inv matrix_exp linalg_matrix_exp
    matrix_power linalg_matrix_power""": "... n n -> ... n n",
    "linalg_cholesky_ex linalg_inv_ex": "... n n -> ... n n, int32[...]",
    "pinverse linalg_pinv": "... m n -> ... n m",
    "det logdet linalg_det": "... n n -> ...",
    "_linalg_det": "... n n -> ..., ... n n, int32[... n]",
    "slogdet linalg_slogdet": "... n n -> ..., real[...]",
    "_linalg_slogdet": "... n n -> ..., real[...], ... n n, int32[... n]",
    "linalg_cond": "... m n -> real[...]",
    "linalg_matrix_rank": "... m n -> int64[...]",
    "_linalg_check_errors": lambda facts: None,

    "linalg_eig": "... n n -> complex[... n], complex[... n n]",
    "linalg_eigvals _linalg_eigvals": "... n n -> complex[... n]",
    "linalg_eigh": "... n n -> real[... n], ... n n",
    "linalg_eigvalsh": "... n n -> real[... n]",
    "_linalg_eigh": _by("compute_v", cases={
        True: "... n n -> real[... n], ... n n",
        False: "... n n -> real[... n], 0",
    }),
    "linalg_svdvals": f"... m n -> {_VALUES}",
    "linalg_svd": _by("full_matrices", cases={
        True: f"... m n -> ... m m, {_VALUES}, ... n n",
        False: f"... m n -> ... m min(m, n), {_VALUES}, ... min(m, n) n",
    }),
    "_linalg_svd": _by("compute_uv", "full_matrices", cases={
        (True, True): f"... m n -> ... m m, {_VALUES}, ... n n",
        (True, False): f"... m n -> ... m min(m, n), {_VALUES}, ... min(m, n) n",
        **dict.fromkeys([(False, True), (False, False)], f"... m n -> 0, {_VALUES}, 0"),
    }),
    "svd": _by("compute_uv", "some", cases={
        (True, True): f"... m n -> ... m min(m, n), {_VALUES}, ... n min(m, n)",
        **dict.fromkeys(
            [(True, False), (False, True), (False, False)],
            f"... m n -> ... m m, {_VALUES}, ... n n",
        ),
    }),
    "linalg_qr": _by("mode", cases={
        "reduced": f"... m n -> {_THIN}",
        "complete": "... m n -> ... m m, ... m n",
        "r": "... m n -> 0, ... min(m, n) n",
    }),
    "qr": _by("some", cases={True: f"... m n -> {_THIN}", False: "... m n -> ... m m, ... m n"}),
    "geqrf": "... m n -> ... m n, ... min(m, n)",
    "orgqr linalg_householder_product": "... m n -> ... m n",
    "ormqr": lambda facts, reflectors, scales, x: x.like(x.dtype),
    "linalg_lu_factor": "... m n -> ... m n, int32[... min(m, n)]",
    "linalg_lu_factor_ex _lu_with_info": _lu_factor,
    "linalg_lu": _by("pivot", cases={
        True: f"... m n -> ... m m, {_THIN}",
        False: f"... m n -> 0, {_THIN}",
    }),
    "lu_unpack": _by("unpack_pivots", "unpack_data", cases={
        (True, True): f"... m n -> ... m m, {_THIN}",
        (True, False): "... m n -> ... m m, 0, 0",
        (False, True): f"... m n -> 0, {_THIN}",
        (False, False): "... m n -> 0, 0, 0",
    }),
    "linalg_ldl_factor": "... n n -> ... n n, int32[... n]",
    "linalg_ldl_factor_ex": "... n n -> ... n n, int32[... n], int32[...]",

    "linalg_solve_ex": lambda facts, a, b, *, left: solve_with_factors(facts, a, b, left=left)[::3],
    "linalg_solve_triangular": _solve_matrices,
    "cholesky_solve lu_solve": "... n k, ... n n -> ... n k",
    "triangular_solve": "... n k, ... n n -> ... n k, ... n n",
})  # fmt: skip
