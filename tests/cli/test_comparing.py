"""`shapesym fit` against enumeration, and `shapesym diff` against runs in onnxruntime."""

import re

import onnx
import pytest

import shapesym.onnx
from shapesym import ShapeError
from shapesym.cli import main
from tests.cli.test_infer import EXAMPLE
from tests.support import runtime

EVEN = """(float[b, n] x) => (y) <int64[3] pairs = {0, -1, 2}> { y = Reshape (x, pairs) }"""
MASKED = """(float[past] cache, float[seq] x, float[total] mask) => (y, all) {
    all = Concat <axis = 0> (cache, x)  y = Add (all, mask) }"""


def saved(tmp_path, text, name="model"):
    onnx.save(runtime.parse(text, domains={"acme": 1}), tmp_path / f"{name}.onnx")
    return str(tmp_path / f"{name}.onnx")


@pytest.mark.parametrize(("memory", "budget"), [("300", 300), ("1.5kB", 1500), ("1 KiB", 1024)])
def test_fit_is_the_largest_size_that_runs_and_fits(memory, budget, tmp_path, capsys):
    path = saved(tmp_path, EVEN)
    analysis = shapesym.onnx.analyze(path)

    def fits(n):
        try:
            found = analysis.peak_memory({"b": 3, "n": n})
        except ShapeError:
            return False
        return found.bytes + found.weights <= budget

    assert main(["fit", path, "--memory", memory, "--largest", "n", "--at", "b=3"]) == 0
    largest, lines = max(filter(fits, range(80))), capsys.readouterr().out.splitlines()
    assert lines[0] == f"n = {largest}"
    assert lines[2].startswith(f"  the next size that runs, {largest + 2}, needs")


@pytest.mark.parametrize(
    ("model", "options", "status", "text"),
    [
        (
            EXAMPLE,
            "--memory 2GB --largest past --at batch=1,seq=1",
            0,
            "past = 511\n.*\n  no larger",
        ),
        (MASKED, "--memory 1616 --largest past --at seq=1", 0, r"past = 100\n.*= past \+ seq\n"),
        (EVEN, "--memory 10 --largest n --at b=3", 1, "no size fits\n  the least size that runs"),
        (EVEN, "--memory 1kB --largest b,n", 0, "b = n = 10\n"),
        (EVEN, "--memory 1kB --largest n", 2, "also depends on b; give it with --at"),
        (EVEN, "--memory 1kB --largest n --at n=2", 2, "cannot be given too"),
        (EVEN, "--memory 1kB --largest m", 2, "no size is named 'm'"),
        (EVEN, "--memory lots --largest n", 2, "expected bytes"),
        (EVEN, "--memory 1kB --largest b --at n=3", 1, "the nearest sizes that run"),
        ("(float[n] x) => (y) { y = acme.Op (x) }", "--memory 40 --largest n", 3, "not counting"),
    ],
)
def test_fit(model, options, status, text, tmp_path, capsys):
    path = model if model is EXAMPLE else saved(tmp_path, model)
    assert main(["fit", path, *options.split()]) == status
    assert re.search(text, "".join(capsys.readouterr()))


def graph(nodes, inputs="float[n, m] x", outputs="y"):
    constants = "int64[1] zero = {0}, int64[1] nine = {9}, int64[3] pairs = {0, -1, 2}"
    return f"({inputs}) => ({outputs}) <{constants}, int64[2] twice = {{2, 1}}> {{ {nodes} }}"


SAME = graph("y = Relu (x)")
PAIRED = "s = Shape (x)  p = Reshape (x, pairs)  y = Reshape (p, s)"
FOUND = graph("y = NonZero (x)")
CUSTOM = graph("y = acme.Op (x)")


def diff(tmp_path, old, new, *options):
    return main(["diff", saved(tmp_path, old, "old"), saved(tmp_path, new, "new"), *options])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SAME, graph("y = Neg (x)", "float[m, n] x")),
        (graph("y = Concat <axis = 0> (x, x)"), graph("y = Tile (x, twice)", "float[?, ?] x")),
        (graph(PAIRED), SAME),
        (graph("y = Relu (x)", "float[n, 2] x"), SAME),
        (graph("y = Slice (x, zero, nine)", "float[5, m] x"), SAME),
        (FOUND, graph("unused = NonZero (zero)  y = NonZero (x)", "float[a, b] x")),
        (CUSTOM, CUSTOM),
    ],
)
def test_diff_compares_by_proof(old, new, tmp_path):
    assert diff(tmp_path, old, new) == 0


def output_shapes(text, shape):
    model = runtime.parse(text)
    feeds = runtime.make_inputs(runtime.parse(SAME), dict(zip("nm", shape, strict=True)))
    try:
        return [(y.shape, y.dtype) for y in runtime.session(model).run(["y"], feeds)]
    except runtime.REFUSALS:
        return None


@pytest.mark.parametrize(
    "new",
    [
        graph(PAIRED),
        graph("y = Slice (x, zero, nine)"),
        graph("y = Transpose (x)", "float[m, n] x"),
        graph("y = Relu (x)", "float[1, m] x"),
        graph("y = Cast <to = 6> (x)"),
        graph("y = Unsqueeze (x, zero)"),
        graph("y = Concat <axis = 0> (x, x)"),
    ],
)
def test_a_difference_shows_at_the_sizes_given(new, tmp_path, capsys):
    assert diff(tmp_path, SAME, new) == 1
    shape = list(map(int, re.search(r"at n = (\d+), m = (\d+)", capsys.readouterr().out).groups()))
    assert output_shapes(SAME, shape) not in (None, output_shapes(new, shape))


@pytest.mark.parametrize(
    ("old", "new", "status", "text"),
    [
        (SAME, graph("z = Relu (x)", outputs="z"), 1, "the output 'y' is gone"),
        (SAME, graph("y = Relu (x)", "float[n, m] x, bool b"), 1, "the input 'b' is new"),
        (SAME, graph("y = Relu (x)", "double[n, m] x"), 1, "the input 'x' was float32"),
        (SAME, graph("y = Relu (x)", "float[n, n] x"), 1, "axis 1 of the input 'x' must now be n"),
        (SAME, graph("y = MatMul (x, zero)", "float[n, 3] x"), 1, "can never run"),
        (FOUND, graph("p = Relu (x)  y = NonZero (p)"), 3, "undecided: axis 1 of the output 'y'"),
        (SAME, graph("y = Relu (x)  z = acme.Op (x)"), 3, "nothing is known of what acme.Op z"),
        (graph("y = Relu (x)  z = acme.Op (x)"), graph(PAIRED), 3, "the new model requires"),
    ],
)
def test_diff_says_what_differs_or_is_undecided(old, new, status, text, tmp_path, capsys):
    assert diff(tmp_path, old, new) == status
    assert text in capsys.readouterr().out


def test_diff_compares_each_case_of_a_rank_and_of_a_flag(tmp_path, capsys):
    def branching(then, otherwise):
        return f"""(float[n] x, bool[1] go) => (y) <int64[1] zero = {{0}}> {{ y = If (go)
            <then_branch = a () => (float[] u) {{ u = {then} }},
            else_branch = b () => (float[] v) {{ v = {otherwise} }}> }}"""

    old = branching("Unsqueeze (x, zero)", "Relu (x)")
    assert diff(tmp_path, old, branching("Flatten <axis = 0> (x)", "Neg (x)")) == 0
    assert diff(tmp_path, old, branching("Flatten <axis = 0> (x)", "Concat <axis = 0> (x, x)")) == 1
    assert "at n = 1, go[0] = 0" in capsys.readouterr().out


def test_a_requirement_on_data_holds_if_the_old_model_has_the_same_node(tmp_path):
    old = graph("at = NonZero (x)  p = Reshape (at, pairs)  y = Relu (x)")
    assert diff(tmp_path, old, old.replace("Relu", "Neg")) == 0
    assert diff(tmp_path, graph("at = NonZero (x)  y = Relu (x)"), old) == 3


def test_diff_takes_assumptions_in_the_old_names(tmp_path, capsys):
    new = graph(PAIRED, "float[a, b] x")
    assert diff(tmp_path, SAME, new, "--assume", "n >= 1 and m >= 1 and m % 2 == 0") == 0
    assert "assuming" in capsys.readouterr().out


def test_a_fused_model_differs_where_it_rests_on_an_assumption(tmp_path, capsys):
    old, new = saved(tmp_path, graph("y = Slice (x, zero, nine)")), str(tmp_path / "fused.onnx")
    assert main(["fuse", old, "-o", new]) == main(["diff", old, new]) == 0
    assert main(["fuse", old, "-o", new, "--assume", "n <= 9"]) == 0
    assert main(["diff", old, new]) == 1
    assert "the new model assumes n <= 9\n  at n = 10" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rename seqq=n", "did you mean 'seq'"),
        ("--rename seq=2*n", "not an identifier"),
        ("--rename seq", "expected OLD=NEW"),
        ("--rename seq=a,x_dim1=b", "renamed twice"),
        ("--input present_*=1,2", "no input matches 'present_*'"),
    ],
)
def test_a_wrong_renaming_or_pattern_is_refused(options, message, capsys):
    assert main(["infer", EXAMPLE, *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_new_names_reach_the_files_that_are_written(tmp_path):
    for command in ("infer", "fuse"):
        out = str(tmp_path / f"{command}.onnx")
        assert main([command, EXAMPLE, "--rename", "seq=past,past=seq", "-o", out]) == 0
        analysis = shapesym.onnx.analyze(out)
        assert str(analysis["weights"]) == "float32[batch, 4, past, past + seq]"
        assert main(["diff", EXAMPLE, out]) == 0
