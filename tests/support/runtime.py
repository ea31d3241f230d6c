"""Run a small ONNX graph in onnxruntime at several sizes, and hold the analysis against it.

    check("(float[n, 4] x) => (y) <int64[1] k = {2}> { y, i = TopK (x, k) }")

A graph is ONNX text without its header. Inputs are random, unless `feeds` gives or makes them.
"""

import itertools
import random
import re
from fractions import Fraction
from math import ceil, floor
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as state

import shapesym.onnx
from shapesym.dims import UNKNOWN, Expr, Formula, Symbol, eq, evaluate
from shapesym.dims.floats import Float, float_at
from shapesym.ops.scalar.floats import as_ratio
from shapesym.values import Ratio, Tensor

SIZES = (0, 1, 2, 3, 5, 8)
REFUSALS = (state.Fail, state.InvalidArgument, state.RuntimeException)


class Outcome(NamedTuple):
    analysis: shapesym.Analysis
    ran: list[dict[str, int]]
    refused: list[dict[str, int]]


def parse(text, opset=22, domains=None):
    """A model from the text of its graph. `domains` gives the versions of other operator sets."""
    imports = ", ".join(f'"{name}": {n}' for name, n in {"": opset, **(domains or {})}.items())
    return onnx.parser.parse_model(f"<ir_version: 10, opset_import: [{imports}]> g {text}")


def session(model):
    """An unoptimised session that returns the output of every top-level node."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    del exposed.graph.output[:]
    for name in filter(None, (name for node in model.graph.node for name in node.output)):
        exposed.graph.output.add(name=name)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(exposed.SerializeToString(), options)


def size_choices(model, sizes=SIZES, limit=60):
    """Bindings of the inputs' symbols, from one list of sizes or a list for each symbol."""
    dims = (dim for info in model.graph.input for dim in info.type.tensor_type.shape.dim)
    names = list(dict.fromkeys(dim.dim_param for dim in dims if dim.dim_param))
    pools = [sizes.get(name, SIZES) if isinstance(sizes, dict) else sizes for name in names]
    every = list(itertools.product(*pools))
    chosen = every if len(every) <= limit else random.Random(0).sample(every, limit)
    return [dict(zip(names, choice, strict=True)) for choice in chosen]


def make_inputs(model, sizes, feeds=None):
    """Floats are normal, integers and bools 0 or 1. A feed is data, or a function of the shape."""
    rng = np.random.default_rng(list(sizes.values()))
    inputs = {}
    for info in model.graph.input:
        declared = info.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in declared.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        given = (feeds or {}).get(info.name)
        if given is None:
            given = rng.normal(size=shape) if dtype.kind == "f" else rng.integers(2, size=shape)
        inputs[info.name] = np.asarray(given(shape) if callable(given) else given).astype(dtype)
    return inputs


def broken(statements, sizes):
    """The first of some requirements or assumptions that the sizes do not meet, or None."""
    return next((s for s in statements if not _can_hold(s.condition, sizes)), None)


def _can_hold(condition, sizes):
    """Whether a condition holds. A fresh symbol that no tensor has shown may have any size."""
    unbound = {symbol.name for symbol in condition.symbols} - sizes.keys()
    if not unbound:
        return evaluate(condition, sizes)
    assert all(map(_is_fresh, unbound)), f"`{condition}` has symbols without a size in {sizes}"
    try:
        return not shapesym.prove(~shapesym.substitute(condition, sizes))
    except ArithmeticError:
        return False


def _is_fresh(name):
    return re.match(r"_[udv]\d", name)


def bind_elements(inputs, sizes):
    """`sizes` with a symbol such as `k[0]` for each element of the small integer inputs."""
    small = {name: a for name, a in inputs.items() if a.dtype.kind in "biu" and a.size <= 256}
    elements = {f"{name}[{i}]": int(n) for name, a in small.items() for i, n in enumerate(a.flat)}
    return sizes | elements


def compare(name, value, actual, sizes):
    """Assert that a tensor is true of an array. A symbol that is new gets its size in `sizes`."""
    message = f"{name} is {value}, but ran as {actual.dtype}{list(actual.shape)} at {sizes}"
    assert value.dtype in (None, "string" if actual.dtype == object else actual.dtype.name), message
    if value.cases:
        names = {symbol.name for test, _ in value.cases for symbol in test.symbols}
        if names <= sizes.keys():
            value = next(tensor for test, tensor in value.cases if evaluate(test, sizes))
    if value.shape is None:
        return
    assert len(value.shape) == actual.ndim, message
    claims = list(zip(value.shape, actual.shape, strict=True))
    claims += zip(value.data, actual.ravel().tolist(), strict=True) if value.data else ()
    for claim, real in claims:
        if isinstance(claim, Symbol):
            sizes.setdefault(claim.name, real)
    for claim, real in claims:
        if isinstance(claim, Formula):
            is_true = eq(claim, int(real)) if isinstance(claim, Expr) else claim if real else ~claim
            assert _can_hold(is_true, sizes), f"{message}: {claim} is not {real}"
        elif isinstance(claim, Float):
            assert float_at(claim, sizes) in (UNKNOWN, real), f"{message}: {claim} is not {real}"
        elif claim is not UNKNOWN and not isinstance(claim, Ratio):
            assert Fraction(claim) == real, f"{message}: {claim} is not {real}"


def compare_content(name, value, actual, sizes):
    """Hold the bounds of a tensor's elements, and its symbolic floats, against the real ones."""

    def is_bound(*formulas):
        return all(s.name in sizes for f in formulas for s in getattr(f, "symbols", ()))

    def message():
        return f"{name} is {value!r}, but ran as {actual} at {sizes}"

    if value.extremes and actual.size and is_bound(*value.extremes):
        ends = [evaluate(end, sizes) for end in value.extremes]
        assert ends == [actual.min(), actual.max()], message()
    if value.true_count is not None and is_bound(value.true_count):
        assert evaluate(value.true_count, sizes) == actual.sum(), message()
    if value.step:
        steps = set(np.diff(actual.ravel().astype(int)))
        assert steps <= ({value.step, 0} if actual.dtype == bool else {value.step}), message()
    for item, real in zip(value.data or (), actual.flat, strict=False):
        if not isinstance(item := as_ratio(item), Ratio):
            continue
        parts = item.provided, item.numerator, item.denominator
        if is_bound(*parts) and evaluate(item.provided, sizes):
            exact = Fraction(evaluate(item.numerator, sizes), evaluate(item.denominator, sizes))
            found = Fraction(real.item())
            if item.rounded:  # near enough to round to the same integer, whichever way
                found, exact = ([way(n) for way in (floor, ceil, round)] for n in (found, exact))
            assert found == exact, message()


def is_exact(value, symbols):
    """Whether a tensor's dtype is known, and each dim is a formula of these symbols."""
    if isinstance(value, Tensor) and value.cases:
        tests = [shapesym.select(test, 1, 0) for test, _ in value.cases]
        parts = [Tensor(tests, value.dtype), *(tensor for _, tensor in value.cases)]
        return all(is_exact(part, symbols) for part in parts)
    if not isinstance(value, Tensor) or value.shape is None or value.dtype is None:
        return False
    return all(
        isinstance(size, int) or (size is not UNKNOWN and {s.name for s in size.symbols} <= symbols)
        for size in value.shape
    )


def check(text, opset=22, *, sizes=SIZES, feeds=None, domains=None, exact=True, refusals=True):
    """Assert that every run meets the requirements, and has the inferred shapes, dtypes and data.

    With `exact`, every shape must be a formula of the inputs' sizes. With `refusals`, sizes that
    onnxruntime refuses must break a requirement, unless an input is empty: it refuses many of those
    that the specification allows.
    """
    model = parse(text, opset, domains)
    analysis = shapesym.onnx.analyze(model, strict=True)
    runner = session(model)
    names = [output.name for output in runner.get_outputs()]
    outcome = Outcome(analysis, [], [])
    for choice in size_choices(model, sizes):
        inputs = make_inputs(model, choice, feeds)
        bound = bind_elements(inputs, choice)
        try:
            results = dict(zip(names, runner.run(names, inputs), strict=True))
        except REFUSALS as error:
            outcome.refused.append(choice)
            if refusals and all(array.size for array in inputs.values()):
                assert broken(analysis.requirements, bound), f"nothing rules out {choice}: {error}"
            continue
        if broken(analysis.assumptions, bound):
            continue
        outcome.ran.append(choice)
        for name, actual in results.items():
            if isinstance(actual, np.ndarray):
                value = analysis[name]
                assert not exact or is_exact(value, set(choice)), f"{name} is only {value}"
                if value is not UNKNOWN:
                    compare(name, value, actual, bound)
                    compare_content(name, value, actual, bound)
        unmet = broken(analysis.requirements, bound)
        assert unmet is None, f"a run at {bound} breaks the requirement {unmet}"
    assert outcome.ran, "onnxruntime ran at none of the sizes"
    return outcome
