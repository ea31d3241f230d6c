import re

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from shapesym.cli import main
from tests.support.runtime import parse

RULES = """
from shapesym import *
rules = Registry()
@rules.rule({op!r})
def rule(facts, x, *others):
    return {result}
"""
TRANSPOSE = "(float[n, m] x) => (y) { t = Transpose (x) s = Shape (t) y = Relu (t) }"


@pytest.fixture
def check(tmp_path, capsys):
    def run(model, *options, wrong=None):
        path = tmp_path / "m.onnx"
        path.write_bytes((parse(model) if isinstance(model, str) else model).SerializeToString())
        if wrong:
            (tmp_path / "rules.py").write_text(RULES.format(op=wrong[0], result=wrong[1]))
            options += ("--rules", str(tmp_path / "rules.py"))
        status = main(["check", str(path), *options])
        return status, *capsys.readouterr()

    return run


def sizes_in(out):
    lines = [line for line in out.splitlines() if line.startswith("ok")]
    return [{k: int(n) for k, n in re.findall(r"([\w\[\]]+)=(-?\d+)", line)} for line in lines]


def test_a_right_analysis_passes_with_a_line_for_each_size(check):
    status, out, err = check(TRANSPOSE, "--runs", "9")
    assert (status, err) == (0, "")
    assert len({tuple(sizes.values()) for sizes in sizes_in(out)}) == 9
    assert out.endswith("no difference in 9 runs\n")


@pytest.mark.parametrize(
    ("op", "result", "finding"),
    [
        (
            "Transpose",
            "x",
            "Transpose t: 't' is inferred as float32[n, m], but ran as float32[3, 2]",
        ),
        ("Transpose", "Tensor(['m', 'min(n, 6)'], 'float32')", "axis 1 is 7, not 6"),
        ("Transpose", "Tensor([facts.fresh()] * 2, 'float32')", "axis 1 is 2, not 3"),
        ("Relu", "Tensor(x.shape, 'float64')", "the dtype differs"),
        ("Relu", "Tensor(x.shape[1:], x.dtype)", "the rank differs"),
        ("Relu", "TensorList([x])", "the kind differs"),
        ("Relu", "[facts.require(le(s := facts.fresh(), 1)), Tensor([s, 'n'])][1]", "wrong"),
        ("Shape", "Tensor([2], 'int64', x.shape[::-1])", "element 0 is 3, not 2"),
        ("Shape", "Tensor([2], 'int64', extremes=(0, 'n'))", "bounds the elements from above"),
        ("Relu", "facts.require('1 > 2')", "the model ran in spite of Relu y"),
    ],
)
def test_a_wrong_rule_is_caught(check, op, result, finding):
    status, out, _ = check(TRANSPOSE, wrong=(op, result))
    assert status == 1
    assert finding in out


def test_sizes_meet_the_conditions_and_still_differ(check):
    graph = "(float[h, w] x) => (y) <int64[3] to = {0, -1, 8}> { y = Reshape (x, to) }"
    status, out, _ = check(graph, "--assume", "h % 8 == 0", "--assume", "h <= 64")
    tried = sizes_in(out)
    assert status == 0 and len(tried) == 6
    assert all(s["h"] in range(8, 65, 8) and s["w"] % 8 == 0 for s in tried)
    assert any(s["h"] != s["w"] for s in tried)


def test_a_cache_is_tried_empty_and_sizes_can_be_fixed(check):
    graph = (
        "(float[past] k, float[seq] x) => (all, y) { all = Concat <axis = 0> (k, x) y = Neg (x) }"
    )
    tried = sizes_in(check(graph, "--at", "seq=4")[1])
    assert {sizes["seq"] for sizes in tried} == {4}
    assert 0 in {sizes["past"] for sizes in tried}


def test_input_data_that_is_a_size_is_chosen_too(check):
    status, out, _ = check("(int64[2] s) => (y) { y = ConstantOfShape (s) }")
    assert status == 0
    assert {"s[0]": 2, "s[1]": 3} in sizes_in(out)


@pytest.mark.parametrize(
    "graph",
    [
        "(float[n] x) => (y) { i = NonZero (x) y = Concat <axis = 1> (i, i) }",
        "(float[n] x) => (y) { b = Cast <to = 16> (x) y = Cast <to = 1> (b) }",
        "(float[n] x) => (y) <float c = {3}> { s = Size (x) f = Cast <to = 1> (s) y = Div (f, c) }",
        "(seq(float[?, 2]) xs, float[n, 2] x) => (y) { y = SequenceInsert (xs, x) }",
        "(float[n] x) => (y) { o = Optional <type = float[]> () y = OptionalHasElement (o) }",
        "(string[n] x, bool[n] c) => (y) { y = Where (c, x, x) }",
        "(float[n, 6] x, int64[2] to = {-1, 3}) => (y) { y = Reshape (x, to) }",
        "(float[n, 2] x) => (float[7] y) <int64[1] t> { t = Neg (x) y = Neg (t) }",
    ],
)
def test_every_kind_of_value_is_compared(check, graph):
    status, out, _ = check(graph)
    assert status == 0 and out.endswith("no difference in 6 runs\n")
    assert f": {len(parse(graph).graph.node)} value" in out


@pytest.mark.parametrize("missing", [[], ["w"], ["w", "v"]])
def test_only_missing_weights_are_made_up(check, tmp_path, missing):
    model = parse("(float[n, 400] x) => (y) { t = Sum (x, w, v) y = Expand (t, to) }")
    weight = np.ones(400, "f")
    for name, array in (("w", weight), ("v", weight), ("to", np.array([5, 1, 1]))):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    options = {"all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, **options)
    for name in missing:
        (tmp_path / name).unlink()
    status, out, err = check(model)
    assert (f"made up the missing weights ({len(missing)})" in err) == bool(missing)
    assert status == 0 and out.endswith("no difference in 6 runs\n")


def test_a_refusal_is_not_a_wrong_shape(check):
    status, out, _ = check(parse("(float[n] x) => (y) { y = my.Op (x) }", domains={"my": 1}))
    assert status == 3 and "onnxruntime does not load the model" in out
    graph = (
        "(float[2] x) => (y) <int64 k = {5}> { i = ArgMax (x) j = Add (i, k) y = Gather (x, j) }"
    )
    status, out, _ = check(graph, wrong=("Gather", "Tensor([1], 'float32')"))
    assert status == 3 and out.startswith("refused  fixed sizes: ") and "out of data bounds" in out


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (TRANSPOSE, ["--at", "nn=1"], "did you mean 'n'"),
        (TRANSPOSE, ["--at", "n=-1"], "cannot be -1"),
        (TRANSPOSE, ["--at", "n=1", "--at", "n=2"], "'n' is given twice"),
        (TRANSPOSE, ["--input", "x=1,2", "--input", "x=2,2"], "'x' is given twice"),
        (TRANSPOSE, ["--at", "n=100000000000"], "too large to make up"),
        (TRANSPOSE, ["--assume", "n*n == 2*m*m", "--assume", "m > 0"], "found no input sizes"),
        ("(float[] x) => (y) { y = Relu (x) }", [], "--input 'x=n,4'"),
    ],
)
def test_a_check_that_cannot_be_made_says_why(check, graph, options, message):
    status, _, err = check(graph, *options)
    assert status == 2 and message in err


def test_sizes_that_break_a_condition_get_the_nearest_that_do_not(check):
    status, _, err = check(TRANSPOSE, "--at", "n=5", "--assume", "n % 4 == 0")
    assert status == 1 and err.endswith("but n = 5; the nearest sizes that run are n = 4 or 8\n")


def test_every_use_of_at_counts(check):
    _, out, _ = check(TRANSPOSE, "--at", "n=5", "--at", "m=7")
    assert out.splitlines()[0].startswith("ok       n=5, m=7:")


def test_a_name_in_backticks_may_have_a_comma(check):
    _, out, _ = check('(float["a,b", m] x) => (y) { y = Relu (x) }', "--at", "`a,b`=5,m=7")
    assert out.startswith("ok       a,b=5, m=7:")
