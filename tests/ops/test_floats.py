"""Sizes that pass through floats, against NumPy's arithmetic and onnxruntime's runs."""

import pickle
import random
import re

import numpy as np
import pytest

import shapesym
from shapesym import InputError, ShapeError, value
from shapesym.codegen import python_runtime
from shapesym.dims import floats
from shapesym.onnx import analyze
from tests.support.runtime import REFUSALS, parse, session

FLOAT, INTEGER = "Cast <to = 1>", "Cast <to = 7>"


def sized_by(steps, constants="", inputs=""):
    """A model in which `steps` take `f`, the length of `x` as a float, to `g`, that of `y`."""
    return parse(
        f"(float[n] x {inputs}) => (y) <int64[1] unused = {{0}} {constants}> {{ s = Shape (x)"
        f" f = {FLOAT} (s) {steps} k = {INTEGER} (g) y = ConstantOfShape (k) }}"
    )


CHAINS = {
    "an inexact factor": ("g = Mul (f, c)", 0.7),
    "a nudged ratio": ("a = Add (f, c) b = Div (a, c) d = Mul (b, c) g = Floor (d)", 0.1),
    "a root": ("g = Sqrt (f)", 0),
    "a power of a half": ("g = Pow (f, c)", 0.5),
    "a size as the divisor": ("a = Div (c, f) g = Mul (a, f)", 12),
    "rounding to even": ("a = Sqrt (f) b = Mul (a, c) g = Round (b)", 2.5),
    "clamping": ("a = Mul (f, c) b = Neg (a) d = Ceil (b) e = Abs (d) g = Min (e, f)", 0.3),
    "a comparison": ("a = Sqrt (f) b = Less (a, c) g = Where (b, f, a)", 6.4),
    "doubles": ("a = Cast <to = 11> (f) b = Sqrt (a) d = Mul (b, b) g = Floor (d)", 0),
}


@pytest.mark.parametrize("name", CHAINS)
def test_generated_code_and_fixed_sizes_round_as_the_runtime_does(name):
    steps, constant = CHAINS[name]
    model = sized_by(steps, f", float c = {{{constant}}}")
    analysis = analyze(model)
    runner, loaded = session(model), shapesym.Analysis.from_json(analysis.to_json())
    shapes = loaded.shape_function(["y"])
    assert "import" not in shapes.source
    for n in range(1, 200):
        (y,) = runner.run(["y"], {"x": np.zeros(n, "float32")})
        assert shapes({"x": [n]}) == {"y": y.shape}
        if n % 20 == 10:
            assert re.search(rf"\n  y .* \[{len(y)}\] ", loaded.dump(at={"n": n}))


def test_a_float_without_an_integer_part_gives_no_size():
    shapes = analyze(sized_by("g = Div (c, f)", ", float c = {0.7}")).shape_function(["y"])
    assert shapes({"x": [0]}) == {"y": (None,)}


def test_equal_definitions_are_one_symbol_and_padding_keeps_its_multiple():
    steps = "a = Mul (f, c) b = Div (a, eight) d = Ceil (b) g = Mul (d, eight)"
    again = f"a2 = Mul (f, c) b2 = Div (a2, eight) d2 = Ceil (b2) k2 = {INTEGER} (d2)"
    constants = ", float c = {0.7}, float eight = {8}"
    analysis = analyze(sized_by(f"{steps} {again} z = ConstantOfShape (k2)", constants))
    assert analysis["y"].shape == (8 * analysis["z"].shape[0],)
    assert "_u0 = int(ceil(float32(n)*0.7/8.0))" in str(analysis)


def test_a_square_grid_refuses_a_count_that_is_no_square():
    model = parse(
        f"(float[n] x) => (y) {{ s = Shape (x) f = {FLOAT} (s) r = Sqrt (f) k = {INTEGER} (r)"
        " t = Concat <axis = 0> (k, k) y = Reshape (x, t) }"
    )
    analysis, runner = analyze(model), session(model)
    shapes = analysis.shape_function()
    for n in range(1, 40):
        try:
            (y,) = runner.run(["y"], {"x": np.zeros(n, "float32")})
        except REFUSALS:
            with pytest.raises(ValueError, match="required by Reshape"):
                shapes({"x": [n]})
        else:
            assert shapes({"x": [n]}) == {"y": y.shape}
    with pytest.raises(ShapeError, match="nearest sizes that run are n = 9 or 16"):
        analysis.dump(at={"n": 12})


def test_the_element_of_a_float_input_sets_a_size():
    model = sized_by("g = Mul (f, scale)", inputs=", float[1] scale, float[2] idle")
    analysis = analyze(model)
    shapes, runner = analysis.shape_function(), session(model)
    assert analysis.result.inputs["idle"] == value("float32[2]")
    for n, scale in [(10, 0.7), (3, 1 / 3), (7, 2.5), (49, 1 / 49)]:
        feeds = {"x": np.zeros(n), "scale": [scale], "idle": [0, 0]}
        (y,) = runner.run(["y"], {name: np.float32(x) for name, x in feeds.items()})
        assert shapes({"x": [n], "scale": [1], "idle": [2]}, {"scale": [scale]}) == {"y": y.shape}
    assert shapes({"x": [3], "scale": [1], "idle": [2]}) == {"y": (None,)}
    with pytest.raises(ValueError, match="must hold floats"):
        shapes({"x": [3], "scale": [1], "idle": [2]}, {"scale": ["2"]})
    with pytest.raises(InputError, match=r"scale\[0\] is a float"):
        analyze(model, assume=["scale[0] > 1"])


def test_a_counter_that_is_compared_as_a_float_keeps_its_trip_count():
    analysis = analyze(
        parse(f"""(float[n] x) => (ys) <int64 zero = {{0}}, int64 one = {{1}}> {{
          n = Size (x) go = Less (zero, n)
          last, ys = Loop ("", go, zero) <body = b (int64 t, bool c, int64 i) => (more, next, y) {{
            next = Add (i, one) nf = {FLOAT} (n) f = {FLOAT} (next) more = Less (f, nf)
            y = Gather (x, i) }}> }}""")
    )
    assert analysis["ys"] == value("float32[n]")
    assert shapesym.prove("n <= 2**24", [given.condition for given in analysis.assumptions])


def test_the_helpers_of_generated_code_are_exact():
    rng = random.Random(0)
    ties = [(rng.getrandbits(23) + 2**23 + 0.5) * 2.0 ** rng.randint(-90, 90) for _ in range(500)]
    others = [rng.random() * 10.0 ** rng.randint(-30, 30) for _ in range(500)]
    for x in (*ties, *others, 0.0, 4.0, 2.0**53 - 1):
        assert python_runtime._float32(x) == float(np.float32(x))
        assert python_runtime._float32(-x) == float(np.float32(-x))
        assert python_runtime._sqrt(x) == np.sqrt(x)


@pytest.mark.parametrize(
    "text",
    [
        "float32[1] = [ceil(float32(`a b` // 2)*0.7) - -float32(w)]",
        "float32[1] = [where(h >= 3, float32(1.0), -2.5)/(float32(h)*1e-05)]",
        "float32[2] = [float32(float(k[0])), float32(max(sqrt(float64(h)), 0.1))]",
    ],
)
def test_a_float_reads_back(text):
    assert str(value(text)) == text
    assert pickle.loads(pickle.dumps(value(text))) == value(text)


@pytest.mark.parametrize(
    "text", ["float32(n) % 2", "sqrt(float32(n), 1)", "float32(n)*m", "float(2*n)"]
)
def test_a_wrong_float_is_refused(text):
    with pytest.raises(InputError, match="cannot read the float"):
        floats.parse(text)
