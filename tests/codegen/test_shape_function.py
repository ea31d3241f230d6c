import ast
import builtins
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

import shapesym as ss
import shapesym.onnx
from shapesym import strategies
from shapesym.codegen.shape_function import shape_function
from shapesym.dims.parsing import formula
from tests.support.python_oracle import BOX, SYMBOLS, python_value, value
from tests.support.runtime import parse

TEXTS = strategies.dim_texts(symbols=SYMBOLS) | strategies.condition_texts(symbols=SYMBOLS)
NO_IMPORTS = {name: item for name, item in vars(builtins).items() if name != "__import__"}


def result_or_none(function, sizes):
    try:
        return function(sizes)
    except ValueError:
        return None


@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_code_gives_what_python_gives_and_refuses_what_has_no_value(texts):
    function = shape_function(texts)
    for sizes in BOX:
        found = result_or_none(function, sizes)
        direct = [value(formula(text), sizes) for text in texts]
        assert found == (None if None in direct else direct)
        by_python = [python_value(text, sizes) for text in texts]
        assert None in by_python or found == by_python


def shapes_of(item, sizes):
    def shape(dims):
        return None if dims is None else tuple(map(size, dims))

    def size(dim):
        return None if dim is ss.UNKNOWN else ss.evaluate(dim, sizes)

    if isinstance(item, ss.TensorList):
        return [shape(tensor.shape) for tensor in item.items]
    if isinstance(item, ss.RankedTensorArray):
        return None if size(item.size) is None else [shape(item.shape_hint)] * size(item.size)
    return shape(item.shape) if isinstance(item, ss.Tensor) else None


@given(st.lists(strategies.values(), max_size=4), strategies.bindings(max_size=6))
def test_code_gives_the_shapes_of_any_values(values, sizes):
    assert shape_function(values)(sizes) == [shapes_of(item, sizes) for item in values]


@given(strategies.condition_texts(symbols=SYMBOLS), strategies.dim_texts(symbols=SYMBOLS))
def test_a_condition_is_checked_and_never_simplified_away(condition, text):
    function = shape_function([text], require=[condition, condition])
    for sizes in BOX:
        expected = value(formula(text), sizes) if value(formula(condition), sizes) else None
        assert result_or_none(function, sizes) == (None if expected is None else [expected])


def test_each_subexpression_and_shape_is_computed_once():
    rows = "(h + 1) // 2"
    shape = ["b", rows, f"{rows} * (p + s)"]
    source = shape_function({"x": shape, "y": shape, "z": ["p + s + 1", f"min({rows}, 9)"]}).source
    (body,) = [node for node in ast.parse(source).body if getattr(node, "name", "") == "shapes_at"]
    parts = (node for node in ast.walk(body) if isinstance(node, (ast.BinOp, ast.Tuple)))
    counts = Counter(map(ast.unparse, parts))
    assert counts["p + s"] == counts["h + 1"] == max(counts.values()) == 1


def test_a_long_sum_compiles():
    sizes = {f"n{index}": index for index in range(600)}
    total = ss.dims.total(sizes)
    assert shape_function([total])(sizes) == [sum(sizes.values())]


HOSTILE = [
    "lambda", "min", "ValueError", "shapes_at", "NAMES", "t1", "shape1", "a b", "a_b", "1st", "é",
    "__debug__", "_list", "{n}", "x\\", "\ud800", "x.shape[0]", "inputs",
    "\N{FULLWIDTH LATIN SMALL LETTER N}", "n",
    '"""\n__import__("os").abort()  # \'',
]  # fmt: skip


def test_names_stay_text():
    symbols = [ss.symbol(name) for name in HOSTILE]
    inputs = {"x": [3], **{symbol.name: [symbol] for symbol in symbols}}
    values = {s.name: [ss.minimum(s + 1, 99), s + 1] for s in symbols}
    statements = [ss.Statement(ss.le(symbol, 50), (symbol.name,)) for symbol in symbols]
    source = shape_function(values, inputs, require=statements).source
    assert source.isascii()
    module = {"__builtins__": NO_IMPORTS}
    exec(source, module)
    shapes = {"x": [3], **{name: [size] for size, name in enumerate(HOSTILE)}}
    assert module["shapes"](shapes) == {name: (n + 1, n + 1) for n, name in enumerate(HOSTILE)}
    for name in HOSTILE:
        with pytest.raises(ValueError) as raised:
            module["shapes"]({**shapes, name: [51]})
        shown = name.replace("\n", r"\n").replace("\ud800", r"\ud800")
        assert str(raised.value).isprintable()
        assert str(raised.value).endswith(f"is required by {shown}, but {shown} = 51")


def test_a_negative_dim_is_refused():
    function = shape_function({"y": ["n - 5"], "difference": "n - 9"})
    assert function({"n": 5}) == {"y": (0,), "difference": -4}
    with pytest.raises(ValueError, match="n >= 5 is required to compute 'y', but n = 4"):
        function({"n": 4})
    with pytest.raises(ValueError, match="n >= 0"):
        function.at(-1)


def test_bad_arguments():
    with pytest.raises(TypeError, match="a list or a mapping"):
        shape_function("n")
    with pytest.raises(ss.InputError, match="no input gives"):
        shape_function(["n"], {"x": ["n"]}, require="k >= 1")
    with pytest.raises(ss.InputError, match="must be a value"):
        shape_function(["n"], {"x": "n + 1"})


def analysis_of(text, **options):
    return shapesym.onnx.analyze(parse(text), **options)


POSITIONS = """(float[batch, seq] x, float[512] table) => (y) <int64[1] zero = {0}> {
    length = Shape <start = 1> (x)
    positions = Slice (table, zero, length)
    stacked = Concat <axis = 0> (x, x)
    rows = Unsqueeze (positions, zero)
    [join] y = Concat <axis = 0> (stacked, rows)
}"""


def test_an_analysis_checks_its_conditions_and_names_the_node():
    analysis = analysis_of(POSITIONS, assume=["batch <= 8"])
    function = analysis.shape_function()
    assert function({"x": (2, 7), "table": np.zeros(512).shape}) == {"y": (5, 7)}
    assert function.at(batch=2, seq=7) == ((5, 7),)
    with pytest.raises(ValueError, match=r"^seq <= 512 is required by Concat join, but seq = 600$"):
        function.at(2, 600)
    with pytest.raises(ValueError, match=r"^batch <= 8 is assumed, but batch = 9$"):
        function.at(9, 7)
    assert analysis.shape_function(["rows", "x"]).at(2, 7) == ((1, 7), (2, 7))
    assert pickle.loads(pickle.dumps(function)).at(2, 7) == ((5, 7),)
    with pytest.raises(ss.InputError, match="did you mean 'rows'"):
        analysis.shape_function(["row"])


def test_sizes_from_data_are_known_only_with_it():
    function = analysis_of(
        """(float[n] x, int64[1] k) => (y, found) {
            y, where = TopK (x, k)
            found = NonZero (x)
        }"""
    ).shape_function()
    shapes = {"x": [5], "k": [1]}
    assert function(shapes) == {"y": (None,), "found": (1, None)}
    assert function(shapes, {"k": np.array([3])}) == {"y": (3,), "found": (1, None)}
    with pytest.raises(ValueError, match=r"required by TopK y, but .*k\[0\] = 6"):
        function(shapes, {"k": [6]})


def test_an_input_with_a_default_may_be_left_out():
    text = "(int64[2] sizes) => (y) <int64[2] sizes = {2, 3}> { y = ConstantOfShape (sizes) }"
    function = analysis_of(text).shape_function()
    assert function({}) == {"y": (2, 3)}
    assert function({"sizes": [2]}) == {"y": (None, None)}
    assert function({"sizes": [2]}, {"sizes": [4, 5]}) == {"y": (4, 5)}


def test_a_graph_that_never_runs_gets_no_code():
    analysis = analysis_of("(float[2] a, float[3] b) => (y) { y = Add (a, b) }")
    with pytest.raises(ss.ShapeError, match="cannot broadcast 2 with 3"):
        analysis.shape_function()
