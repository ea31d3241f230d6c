import multiprocessing
import os
import re
import signal

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from shapesym.cli import main
from shapesym.onnx.checking import session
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
    ],
)
def test_every_kind_of_value_is_compared(check, graph):
    status, out, _ = check(graph)
    assert status == 0 and out.endswith("no difference in 6 runs\n")
    assert f": {len(parse(graph).graph.node)} value" in out


@pytest.mark.parametrize("missing", [[], ["w"], ["w", "v"]])
def test_only_missing_weights_are_generated(check, tmp_path, missing):
    model = parse("(float[n, 400] x) => (y) { t = Sum (x, w, v) y = Expand (t, to) }")
    weight = np.ones(400, "f")
    for name, array in (("w", weight), ("v", weight), ("to", np.array([5, 1, 1]))):
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    options = {"all_tensors_to_one_file": False, "size_threshold": 0}
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, **options)
    for name in missing:
        (tmp_path / name).unlink()
    status, out, err = check(model)
    assert (f"used random data for the missing weights ({len(missing)})" in err) == bool(missing)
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
        (TRANSPOSE, ["--at", "n=100000000000"], "too large to generate"),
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


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (
            """(float[n, 4] x, float[1, 4] row) => (float[?, ?] y)
            <float[k, 4] a, float[k, 4] b, float[k, 4] c>
            { a = Sin (x) b = Cos (a) c = Concat <axis = 0> (b, row) y = Sin (c) }""",
            "re-use buffer",
        ),
        ("(float[n, 2] x) => (float[7] y) <int64[1] t> { t = Neg (x) y = Neg (t) }", "int64"),
    ],
)
def test_false_declarations_fail_as_shipped_until_they_are_rewritten(check, tmp_path, graph, cause):
    status, out, _ = check(graph)
    assert status == 1 and len(sizes_in(out)) == 6
    assert re.search(f"^fails    as shipped.*{cause}", out, re.MULTILINE)
    assert main(["infer", str(tmp_path / "m.onnx"), "-o", str(tmp_path / "new.onnx")]) == 0
    status, out, _ = check(onnx.load(tmp_path / "new.onnx"))
    assert status == 0 and "shipped  runs" in out


def test_sizes_that_the_file_fixes_otherwise_are_not_run_as_shipped(check):
    status, out, _ = check("(float[50] x) => (y) { y = Relu (x) }", "--input", "x=n")
    assert status == 0 and "skipped  as shipped" in out


MASK = """(float[b, t] x, int64[b] lengths) => (y) <int64 zero = {0}, int64 one = {1}> {
    longest = ReduceMax <keepdims = 0> (lengths)
    steps = Range (zero, longest, one)
    axes = Constant <value_ints = [0]> ()
    row = Unsqueeze (steps, axes)
    mask = Cast <to = 1> (row)
    y = Concat <axis = 0> (x, mask)
}"""


@pytest.mark.parametrize(
    "graph",
    [
        MASK,
        """(float[b, 3, h, w] x, int64[2] size) => (y) {
            lead = Shape <end = 2> (x)
            to = Concat <axis = 0> (lead, size) y = Resize (x, "", "", to)
        }""",
        '(float[1, 1, h, w] x, float[4] scales) => (y) { y = Resize (x, "", scales) }',
    ],
)
def test_inputs_that_steer_shapes_raise_no_false_alarm(check, graph):
    status, out, _ = check(graph)
    assert status == 0 and out.endswith("no difference in 6 runs\n")


@pytest.fixture
def feed(check, tmp_path):
    def run(graph, *options, wrong=None, **arrays):
        np.savez(tmp_path / "in.npz", **arrays)
        return check(graph, "--feed", str(tmp_path / "in.npz"), *options, wrong=wrong)

    return run


def ones(*shape):
    return np.ones(shape, "f")


def test_a_feed_is_run_and_judged(feed):
    status, out, err = feed(TRANSPOSE, x=ones(40, 9))
    assert (status, err) == (0, "")
    assert "in.npz (n=40, m=9): 3 values\nshipped  runs" in out and out.endswith(" in 1 run\n")
    status, out, _ = feed(TRANSPOSE, x=ones(40, 9), wrong=("Transpose", "x"))
    assert status == 1 and "axis 0 is 9, not 40" in out
    assert feed(TRANSPOSE, "--runs", "2", x=ones(40, 9))[1].endswith(" in 3 runs\n")


@pytest.mark.parametrize("label", ["n", '"n + 1"'])
def test_a_feed_runs_whatever_the_labels_say(feed, label):
    graph = f"(float[{label}] a, float[n] b) => (y) {{ y = Concat <axis = 0> (a, b) }}"
    status, out, _ = feed(graph, a=ones(9), b=ones(4))
    assert status == 0 and re.search(r"^ok .*=9.*: 1 value", out) and "=4" in out
    assert feed(graph, a=ones(9), b=ones(4), wrong=("Concat", "x"))[0] == 1


def test_a_feed_that_contradicts_a_label_gets_a_warning(feed):
    err = feed("(float[n, n] x) => (y) { y = Relu (x) }", x=ones(2, 3))[2]
    assert "axis 1 of 'x' is declared as n, but is 3" in err


@pytest.mark.parametrize(
    ("graph", "arrays"),
    [
        ("(float[] x) => (y) { y = Relu (x) }", {"x": ones(2, 3)}),
        ("(float x) => (y) { y = Relu (x) }", {"x": np.float32(1)}),
        ("(string[n] x) => (y) { y = Identity (x) }", {"x": ["né", "b"]}),
        ("(string[n] x) => (y) { y = Identity (x) }", {"x": ["né".encode()]}),
        ("(int64[2] x) => (y) { y = ConstantOfShape (x) }", {"x": np.array([2, 3], ">i8")}),
        ("(float[6] x, int64[1] s = {6}) => (y) { y = Reshape (x, s) }", {"x": ones(6)}),
        ("(float[1] x, int64[1] s = {6}) => (y) { y = Expand (x, s) }", {"x": ones(1), "s": [4]}),
    ],
)
def test_any_array_can_be_fed(feed, graph, arrays):
    status, out, _ = feed(graph, **arrays)
    assert status == 0 and out.endswith("no difference in 1 run\n")


def test_nothing_is_promised_past_an_assumption_or_a_skipped_check(feed):
    status, out, _ = feed(MASK, x=ones(2, 3), lengths=[0, 0])
    assert status == 3 and "skipped a check on an empty tensor in Concat y" in out
    status, out, _ = feed(TRANSPOSE, "--assume", "n == 8", x=ones(2, 3))
    assert status == 3 and "the analysis assumes n == 8" in out


def test_a_wrong_shape_of_an_empty_tensor_is_still_caught(feed):
    assert feed(TRANSPOSE, x=ones(0, 3), wrong=("Transpose", "x"))[0] == 1


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "no array for 'ids' (int64[n, 2])"),
        ({"ids": [[1, 2]], "idz": 1}, "no input 'idz'"),
        ({"ids": [[1.0, 2.0]]}, "'ids' is float64[1, 2], but the model takes int64[n, 2]"),
        ({"ids": [1, 2]}, "'ids' is int64[2], but"),
        ({"ids": [[1, 2, 3]]}, "--input declares other sizes"),
        ({"ids": np.array([{}])}, "unpickling"),
    ],
)
def test_a_feed_that_does_not_fit_says_why(feed, arrays, message):
    status, out, err = feed("(int64[n, 2] ids) => (y) { y = Neg (ids) }", **arrays)
    assert (status, out) == (2, "") and message in err


def test_a_feed_that_is_no_archive_says_so(check, tmp_path):
    np.save(tmp_path / "x.npy", ones(2, 3))
    assert "not an .npz file" in check(TRANSPOSE, "--feed", str(tmp_path / "x.npy"))[2]
    assert "No such file" in check(TRANSPOSE, "--feed", str(tmp_path / "no.npz"))[2]


@pytest.mark.skipif(
    multiprocessing.get_all_start_methods()[0] != "fork", reason="patches the child"
)
def test_a_crash_of_onnxruntime_costs_one_run(check, monkeypatch):
    def run(runtime, inputs, run=session._run):
        if inputs["x"].shape == (2, 3):
            os.kill(os.getpid(), signal.SIGKILL)
        return run(runtime, inputs)

    monkeypatch.setattr(session, "_run", run)
    status, out, _ = check(TRANSPOSE)
    assert status == 0 and "refused  n=2, m=3: onnxruntime crashed" in out
    assert out.endswith("no difference in 6 runs; onnxruntime refused 1 more\n")
    assert not multiprocessing.active_children()
