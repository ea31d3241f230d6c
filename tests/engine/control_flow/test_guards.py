"""Tensors whose rank a condition decides, held against onnxruntime."""

import pytest

import shapesym as ss
from shapesym.limits import MAX_ALTERNATIVES
from shapesym.onnx import analyze
from tests.support.random_ranks import check_program, random_program
from tests.support.runtime import check, parse

SIZES = (1, 2, 3)


def after_a_guarded_squeeze(nodes):
    """What PyTorch exports for `maybe = x.squeeze(0)`, and then some nodes."""
    return f"""(float[batch, seq, 4] x, float[4, 3] w) => (y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] last = {{-1}}, int64 two = {{2}},
        int64[2] rows = {{-1, 4}}> {{
        size = Shape <end = 1> (x) single = Equal (size, one)
        maybe = If (single) <then_branch = t () => (float[] t) {{ t = Squeeze (x, zero) }},
            else_branch = e () => (float[] e) {{ e = Identity (x) }}>
        {nodes} }}"""


@pytest.mark.parametrize(
    ("nodes", "expected", "required"),
    [
        ("y = Relu (maybe)", "float32[seq, 4] if batch == 1 else float32[batch, seq, 4]", []),
        ("y = Reshape (maybe, rows)", "float32[batch*seq, 4]", []),
        ("r = Relu (maybe) y = Gemm (r, w)", "float32[seq, 3]", ["batch == 1"]),
        ("y = Transpose <perm = [2, 0, 1]> (maybe)", "float32[4, batch, seq]", ["batch != 1"]),
        ("y = Add (maybe, x)", "float32[batch, seq, 4]", []),
        ("s = Shape (maybe) y = Gather (s, last)", "int64[1] = [4]", []),
        (
            """s = Shape (maybe) rank = Size (s) flat = Equal (rank, two)
            y = If (flat) <then_branch = t () => (float[] u) { u = Unsqueeze (maybe, zero) },
                else_branch = e () => (float[] v) { v = Identity (maybe) }>""",
            "float32[batch, seq, 4]",
            [],
        ),
    ],
)
def test_later_rules_are_applied_to_each_case(nodes, expected, required):
    analysis = check(after_a_guarded_squeeze(nodes), sizes=SIZES).analysis
    assert str(analysis["y"]) == expected
    assert [str(statement.condition) for statement in analysis.requirements] == required


def test_a_case_that_cannot_run_bounds_the_input():
    analysis = check(
        """(float[1, 1, samples] audio, float[6, 1, 8] w, float[6, 5] v) => (y)
        <int64[1] zero = {0}> {
        frames = Conv <strides = [4]> (audio, w) pooled = Squeeze (frames)
        row = Unsqueeze (pooled, zero) y = Gemm (row, v) }""",
        sizes=range(6, 18),
    ).analysis
    assert [str(s.condition) for s in analysis.requirements] == ["samples >= 8", "samples <= 11"]


def test_a_node_that_runs_in_no_case_is_an_error():
    analysis = analyze(parse(after_a_guarded_squeeze("y = Transpose <perm = [0]> (maybe)")))
    assert [str(error.node) for error in analysis.errors] == ["Transpose y"]


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("Add (sum, row)", "float32[d] if n >= 1 else float32[] = [0.0]"),
        ("Unsqueeze (sum, axis)", None),  # no two trips have the same rank
    ],
)
def test_a_loop_that_starts_from_a_scalar(update, expected):
    analysis = check(
        f"""(float[n, d] x) => (y) <float start = {{0}}, bool yes = {{1}}, int64[1] axis = {{0}}> {{
        size = Shape <end = 1> (x) trips = Squeeze (size)
        y = Loop (trips, yes, start) <body = b (int64 i, bool going, float[] sum)
            => (bool again, float[] next) {{
            again = Identity (going) row = Gather (x, i) next = {update} }}> }}""",
        sizes=(0, 1, 2, 3),
        exact=bool(expected),
    ).analysis
    assert analysis["y"].cases == (expected and ss.value(expected).cases)


def squeezed(*shape):
    graph = ss.Graph({"x": ss.Tensor(shape, "float32")})
    graph.output(graph.add("softmax", graph.add("squeeze", "x", output="y"), axis=-1, output="z"))
    return graph


def test_too_many_cases_leave_the_rank_unknown():
    assert len(ss.analyze(squeezed(*"abcd", 2))["z"].cases) == MAX_ALTERNATIVES
    beyond = ss.analyze(squeezed(*"abcde", 2))["z"]
    assert (beyond.shape, beyond.cases) == (None, None)


def test_equal_sizes_are_squeezed_together():
    assert (
        str(ss.analyze(squeezed("n", 2, "n"))["y"]) == "float32[2] if n == 1 else float32[n, 2, n]"
    )


def test_a_session_follows_the_cases_and_an_assumption_picks_one():
    session = ss.Session(squeezed("n", 2))
    assert session["z"] == ss.value("float32[2] if n == 1 else float32[n, 2]")
    session.assume("n >= 2")
    assert session["z"] == ss.value("float32[n, 2]")


def test_reports_show_the_cases():
    analysis = ss.analyze(squeezed("n", 2))
    explained = analysis.explain("z").splitlines()
    assert ["case", "1", "float32[2]", "if", "n", "==", "1"] in map(str.split, explained)
    assert ["n", "!=", "1", "float32[n,", "2]"] in map(str.split, explained)
    assert "every shape known" in analysis.dump()
    assert "[3, 2]  24 B" in analysis.dump(at={"n": 3}, grep="^z$")


def test_random_programs():
    assert sum(check_program(random_program(seed)) for seed in range(30)) > 100
