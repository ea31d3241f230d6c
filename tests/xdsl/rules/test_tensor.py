"""Each operator's shape against NumPy's, and its requirements against NumPy's errors."""

from itertools import product

import numpy as np
import pytest

from shapesym.xdsl import analyze
from tests.support.mlir import CUBE, MATRIX, VECTOR, module, predicted

M, V = MATRIX, VECTOR
DIMS = f"%m = tensor.dim %y, %c0 : {M}\n%n = tensor.dim %y, %c1 : {M}\n"
ROW = f"%row = tensor.empty(%n) : {V}\n"
ZERO = "%zero = arith.constant 0.0 : f32\n"


def same(a, b):
    if a.shape != b.shape:
        raise ValueError("the shapes differ")
    return a


def written(x, y, row):
    same(x[row + np.arange(y.shape[0])][:, : y.shape[1]], y)
    return x


def generic(maps, ins=f"%x : {M}", outs=f"%y : {M}"):
    return f"""%r = linalg.generic {{indexing_maps = [{maps}],
      iterator_types = ["parallel", "parallel"]}} ins({ins}) outs({outs}) {{
      ^bb0(%p: f32, %q: f32):
        linalg.yield %p : f32
    }} -> {M}"""


CASES = {
    "empty": (f"%r = tensor.empty(%n, %m) : {M}", M, lambda x, y: y.T),
    "splat": ("%r = tensor.splat %zero[%n] : tensor<2x?xf32>", "tensor<2x?xf32>",
        lambda x, y: np.zeros((2, y.shape[1]))),
    "cast": (f"%r = tensor.cast %x : {M} to tensor<?x2xf32>", "tensor<?x2xf32>",
        lambda x, y: same(x, np.zeros((len(x), 2)))),
    "unranked": (f"""%u = tensor.cast %x : {M} to tensor<*xf32>
        %r = tensor.cast %u : tensor<*xf32> to {M}""", M, lambda x, y: x),
    "extract": (f"%r = tensor.extract %x[%m, %c1] : {M}", "f32", lambda x, y: x[len(y), 1]),
    "insert": (f"%r = tensor.insert %zero into %x[%m, %c1] : {M}", M,
        lambda x, y: x + x[len(y), 1]),
    "concat": (f"%r = tensor.concat dim(1) %x, %y : ({M}, {M}) -> {M}", M,
        lambda x, y: np.concatenate([x, y], 1)),
    "addf": (f"%r = arith.addf %x, %y : {M}", M, same),
    "select": (f"""%t = arith.cmpi slt, %m, %n : index
        %r = "arith.select"(%t, %x, %y) : (i1, {M}, {M}) -> {M}""", M,
        lambda x, y: x if len(y) < y.shape[1] else y),
    "rank-reducing slice": (f"%r = tensor.extract_slice %x[%m, 0] [1, %n] [1, 2] : {M} to {V}", V,
        lambda x, y: x[len(y)][2 * np.arange(y.shape[1])]),
    "rank-reducing insertion": (
        f"{ROW}%r = tensor.insert_slice %row into %x[1, 0] [1, %m] [1, 1] : {V} into {M}", M,
        lambda x, y: written(x, same(np.zeros((1, len(y))), np.zeros((1, y.shape[1]))), 1)),
    "collapse": (f"%r = tensor.collapse_shape %x [[0, 1]] : {M} into {V}", V,
        lambda x, y: x.ravel()),
    "collapse to a scalar": (f"%r = tensor.collapse_shape %x [] : {M} into tensor<f32>",
        "tensor<f32>", lambda x, y: x.reshape(())),
    "expand": (f"""%k = tensor.dim %x, %c0 : {M}
        %r = tensor.expand_shape %x [[0], [1, 2]] output_shape [%k, %m, %n] : {M} into {CUBE}""",
        CUBE, lambda x, y: np.zeros((len(x), *x.sum(0).reshape(y.shape).shape))),
    "reshape": (f"""%s = tensor.from_elements %n, %m : tensor<2xindex>
        %r = tensor.reshape %x(%s) : ({M}, tensor<2xindex>) -> {M}""", M,
        lambda x, y: x.reshape(y.shape[::-1])),
    "shape vector": (f"""%s = arith.constant dense<[5, 6, 7]> : tensor<3xindex>
        %t = tensor.insert %n into %s[%c2] : tensor<3xindex>
        %u = tensor.extract_slice %t[0] [2] [2] : tensor<3xindex> to tensor<2xindex>
        %v = tensor.extract %u[%c0] : tensor<2xindex>
        %w = tensor.extract %u[%c1] : tensor<2xindex>
        %r = tensor.empty(%v, %w) : {M}""", M, lambda x, y: np.zeros((5, y.shape[1]))),
    "dim of any axis": (f"""%k = tensor.dim %x, %m : {M}
        %r = tensor.empty(%k) : {V}""", V, lambda x, y: np.zeros(x.shape[len(y)])),
    "pad": (f"""%r = tensor.pad %x low[1, %m] high[%n, 2] {{
        ^bb0(%i: index, %j: index):
          tensor.yield %zero : f32
        }} : {M} to {M}""", M, lambda x, y: np.pad(x, [(1, y.shape[1]), (len(y), 2)])),
    "matmul": (f"""%k = tensor.dim %x, %c0 : {M}
        %e = tensor.empty(%k, %n) : {M}
        %r = linalg.matmul ins(%x, %y : {M}, {M}) outs(%e : {M}) -> {M}""", M, np.matmul),
    "transpose": (f"%r = linalg.transpose ins(%x : {M}) outs(%y : {M}) permutation = [1, 0]", M,
        lambda x, y: same(x.T, y)),
    "fill": (f"%r = linalg.fill ins(%zero : f32) outs(%y : {M}) -> {M}", M, lambda x, y: y),
    "broadcast": (f"{ROW}%r = linalg.broadcast ins(%row : {V}) outs(%x : {M}) dimensions = [0]", M,
        lambda x, y: x + same(x.sum(0), y.sum(0))),
    "reduce": (f"""{ROW}%r = linalg.reduce ins(%x : {M}) outs(%row : {V}) dimensions = [1]
        (%p: f32, %q: f32) {{
          linalg.yield %p : f32
        }}""", V, lambda x, y: same(x.sum(1), y.sum(0))),
    "generic": (generic("affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>"), M,
        lambda x, y: same(x.T, y)),
    "generic with strides": (
        generic("affine_map<(i, j) -> (i + j, 2 - j)>, affine_map<(i, j) -> (i, j)>"), M,
        lambda x, y: y + sum(x[i + j, [2, 1, 0][j]] for i, j in np.ndindex(y.shape))),
    **{op: (f"%r = linalg.{op} ins(%x, %x : {M}, {M}) outs(%y : {M}) -> {M}", M, same)
        for op in ("add", "sub", "mul", "min", "max")},
    **{op: (f"%r = linalg.{op} ins(%x : {M}) outs(%y : {M}) -> {M}", M, same)
        for op in ("exp", "log", "sqrt", "copy")},
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_against_numpy(case):
    body, result, reference = CASES[case]
    program = module(f"%x: {M}, %y: {M}", ZERO + DIMS + body, result)
    analysis = analyze(program, inputs={"x": "a,b", "y": "c,d"}, strict=True)
    runs = 0
    for a, b, c, d in product(range(5), repeat=4):
        try:
            expected = reference(np.zeros((a, b)), np.zeros((c, d))).shape
            runs += 1
        except (ValueError, IndexError):
            expected = None
        assert predicted(analysis, {"a": a, "b": b, "c": c, "d": d}) == expected, (a, b, c, d)
    assert runs


@pytest.mark.parametrize(
    ("op", "image", "kernel", "result"),
    [
        ("conv_2d_nchw_fchw", "nchw", "fcpq", "nfij"),
        ("conv_2d_nhwc_hwcf", "nhwc", "pqcf", "nijf"),
        ("conv_2d_nhwc_fhwc", "nhwc", "fpqc", "nijf"),
        ("conv_2d_ngchw_fgchw", "ngchw", "fgcpq", "ngfij"),
        ("conv_2d_ngchw_gfchw", "ngchw", "gfcpq", "ngfij"),
        ("conv_2d_nhwgc_gfhwc", "nhwgc", "gfpqc", "nijgf"),
        ("pooling_nchw_max", "nchw", "pq", "ncij"),
    ],
)
def test_windows_must_fit_the_image(op, image, kernel, result):
    x, k, y = (f"tensor<{'?x' * len(axes)}f32>" for axes in (image, kernel, result))
    steps = "dilations = dense<1> : tensor<2xi64>, strides = dense<2> : tensor<2xi64>"
    body = f"%r = linalg.{op} {{{steps}}} ins(%x, %k : {x}, {k}) outs(%y : {y}) -> {y}"
    inputs = {"x": list(image), "k": list(kernel), "y": list(result)}
    analysis = analyze(module(f"%x: {x}, %k: {k}, %y: {y}", body, y), inputs=inputs)
    for h, i in product(range(3, 9), range(1, 5)):
        sizes = dict(zip("ngcfpqwjhi", (2, 3, 4, 5, 3, 1, 1, 1, h, i), strict=True))
        windows = np.lib.stride_tricks.sliding_window_view(np.zeros(h), 3)[::2]
        expected = tuple(sizes[axis] for axis in result) if i <= len(windows) else None
        assert predicted(analysis, sizes) == expected
