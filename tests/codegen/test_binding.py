import itertools

import numpy as np
import pytest

import shapesym as ss
from shapesym.codegen.shape_function import shape_function


@pytest.mark.parametrize(
    "declared",
    [
        ["2*a + 1", "b"],
        ["a + b", "b"],
        ["a + b", "a + 2*b"],
        ["3*a + 2*b", "2*a + 3*b + 1"],
        ["a*b + a", "b"],
        ["a // 2", "b", "a"],
        ["a", "a", "9 - b"],
    ],
    ids=", ".join,
)
def test_symbols_are_solved_for_and_other_shapes_refused(declared):
    function = shape_function(["a", "b"], {"x": declared})
    pairs = itertools.product(range(20), repeat=2)
    solutions = {tuple(eval(size, {"a": a, "b": b}) for size in declared): [a, b] for a, b in pairs}
    for shape in itertools.product(range(9), repeat=len(declared)):
        if shape in solutions:
            assert function({"x": shape}) == solutions[shape]
        else:
            with pytest.raises(ValueError, match="is required"):
                function({"x": shape})


def test_a_factor_beside_a_zero_is_unknown():
    function = shape_function(["seq"], {"x": ["batch", "batch*seq"]})
    assert function({"x": [2, 6]}) == [3]
    assert function({"x": [0, 0]}) == [None]


def test_a_formula_is_known_where_its_symbols_are_not():
    inputs = {"x": ["past + seq"], "y": ["past + seq + 1"]}
    function = shape_function(["2*past + 2*seq + 1", "past"], inputs)
    assert function({"x": [5], "y": [6]}) == [11, None]
    with pytest.raises(ValueError, match=r"y.shape\[0\] == past \+ seq \+ 1"):
        function({"x": [5], "y": [5]})


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({}, "the input 'x' is missing"),
        ({"x": [2]}, "'x' must have rank 3"),
        ({"x": [2, 2, 5]}, r"x.shape\[2\] == 4 is required .*, but x.shape\[2\] = 5"),
        ({"x": [2, 3, 4]}, r"x.shape\[1\] == n is required .* = 3, n = 2"),
        ({"x": [-1, -1, 4]}, "cannot be negative"),
        ({"x": [2.0, 2, 4]}, "must hold integers"),
        ({"x": [None, 2, 4]}, "must hold integers"),
    ],
)
def test_bad_shapes(inputs, complaint):
    with pytest.raises(ValueError, match=complaint):
        shape_function(["n"], {"x": ["n", "n", 4]})(inputs)


def test_numpy_sizes_do_not_overflow():
    shape = np.array([1 << 30], np.int32)
    assert shape_function(["n*n*n"], {"x": ["n"]})({"x": shape}) == [1 << 90]


def test_lists_as_inputs_and_results():
    pair = ss.TensorList([ss.Tensor(["n", 2]), ss.Tensor(["m", "n"])])
    function = shape_function({"same": pair, "sum": "n + m"}, {"xs": pair})
    assert function({"xs": [(3, 2), (4, 3)]}) == {"same": [(3, 2), (4, 3)], "sum": 7}
    with pytest.raises(ValueError, match="a list of 2 shapes"):
        function({"xs": [(3, 2)]})
    with pytest.raises(ValueError, match=r"xs\[1\].shape\[1\] == n"):
        function({"xs": [(3, 2), (4, 4)]})


def test_arrays_as_inputs_and_results():
    array = ss.RankedTensorArray(["?", "width"], size="count")
    function = shape_function([array, ["count", "width"]], {"xs": array})
    assert function({"xs": [(1, 5), (2, 5)]}) == [[(None, 5)] * 2, (2, 5)]
    assert function({"xs": []}) == [[], (0, None)]
    with pytest.raises(ValueError, match="must agree on axis 1"):
        function({"xs": [(1, 5), (1, 6)]})


def test_an_optional_input_binds_only_what_no_other_does():
    inputs = {"past": ss.Tensor(["n", "p"], optional=True), "x": ["n"]}
    function = shape_function([["n", "n // p"]], inputs)
    assert function({"x": [6]}) == [(6, None)]
    assert function({"x": [6], "past": [6, 2]}) == [(6, 3)]
    with pytest.raises(ValueError, match=r"past.shape\[0\] == n"):
        function({"x": [6], "past": [5, 2]})
    with pytest.raises(ValueError, match="p = 0"):
        function({"x": [6], "past": [6, 0]})


def test_a_skipped_check_guards_no_other_division():
    inputs = {"x": ["n"], "k": ss.Tensor([], "int64", ["k"])}
    function = shape_function(["6 // n"], inputs, require="n > k")
    with pytest.raises(ValueError, match="n = 0"):
        function({"x": [0], "k": []})


@pytest.mark.parametrize(
    "declared",
    [["a + b + 2"], ["2*a + 2*b + 1"], ["a", "a + 3*b + 3*c"], ["a", "a*b"], ["a*b + 1", "a"]],
    ids=", ".join,
)
def test_a_declaration_is_checked_where_it_leaves_symbols_open(declared):
    function = shape_function([], {"x": declared})
    points = [
        dict(zip("abc", sizes, strict=True)) for sizes in itertools.product(range(7), repeat=3)
    ]
    possible = {tuple(eval(size, {}, point) for size in declared) for point in points}
    for shape in itertools.product(range(7), repeat=len(declared)):
        if shape in possible:
            assert function({"x": shape}) == []
        else:
            with pytest.raises(ValueError, match="is required"):
                function({"x": shape})


@pytest.mark.parametrize(
    "declared", ["list(?[n], ?[n])", "array(?[n], size=2)", "array(?[...], size=2)"]
)
def test_any_collection_of_shapes_is_a_list_and_nothing_else_is(declared):
    function = shape_function([], {"x": ss.value(declared)})
    for good in ([[3], [3]], np.array([[3], [3]]), iter([(3,), (3,)])):
        assert function({"x": good}) == []
    for bad in (5, [3, 3], [None, [3]], [[3], [-3]], {"a": [3], "b": [3]}, [[3]]):
        with pytest.raises(ValueError, match="x"):
            function({"x": bad})


def test_a_shape_of_any_rank_is_still_a_shape():
    function = shape_function([], {"x": ss.Tensor(None)})
    assert function({"x": [2, 3]}) == []
    with pytest.raises(ValueError, match="cannot be negative"):
        function({"x": [2, -3]})
