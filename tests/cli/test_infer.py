"""`shapesym infer` and `shapesym explain`, and the example that the docs run them on."""

from pathlib import Path

import onnx
import pytest

import shapesym.onnx
from shapesym import Analysis
from shapesym.cli import main
from tests.support import runtime

EXAMPLE = str(Path(__file__).parents[2] / "docs/examples/attention.onnxtxt")

SUMMARY = """\
inputs
  x           float32[batch, seq, 64]
  past_key    float32[batch, 4, past, 16]
  past_value  float32[batch, 4, past, 16]
outputs
  y           float32[batch, seq, 64]
  key         float32[batch, 4, past + seq, 16]
  value       float32[batch, 4, past + seq, 16]
  weights     float32[batch, 4, seq, past + seq]
requires
  past + seq <= 512 or seq == 0    Gather embed_positions
30 nodes, every shape known
"""

RULES = """
from shapesym import Registry, Tensor

rules = Registry()

@rules.rule("acme.Twice")
def twice(facts, x: Tensor):
    return {}
"""


@pytest.fixture
def custom(tmp_path):
    model = runtime.parse("(float[n] x) => (y) { y = acme.Twice (x) }", domains={"acme": 1})
    onnx.save(model, tmp_path / "custom.onnx")
    return str(tmp_path / "custom.onnx")


def written(tmp_path, source, name="my_ops.py"):
    (tmp_path / name).write_text(source)
    return str(tmp_path / name)


@pytest.mark.parametrize(("seq", "past"), [(3, 0), (1, 7), (12, 500), (13, 500)])
def test_the_example_runs_as_inferred(seq, past):
    model, sizes = shapesym.onnx.load(EXAMPLE), {"batch": 2, "seq": seq, "past": past}
    analysis, session = shapesym.onnx.analyze(model), runtime.session(model)
    inputs = runtime.make_inputs(model, sizes)
    assert (runtime.broken(analysis.requirements, sizes) is not None) == (past + seq > 512)
    if past + seq > 512:
        with pytest.raises(runtime.REFUSALS):
            session.run(None, inputs)
    else:
        for output, actual in zip(session.get_outputs(), session.run(None, inputs), strict=True):
            assert runtime.is_exact(analysis[output.name], set(sizes))
            runtime.compare(output.name, analysis[output.name], actual, sizes)


def test_the_summary(capsys):
    assert main(["infer", EXAMPLE]) == 0
    assert capsys.readouterr() == (SUMMARY, "")


@pytest.mark.parametrize(
    ("options", "line"),
    [
        (["--all"], "stop int64[] = [past + seq] Add(start, count)"),
        (["--grep", "^key_t"], "key_t float32[batch, 4, 16, past + seq] Transpose(key)"),
        (["--at", "batch=2,seq=8"], "y float32[batch, seq, 64] [2, 8, 64] 4,096 B"),
        (["--style", "paddle"], "key shape[S0, 4, Add(S2, S1), 16], data[NULL]"),
        (["--assume", "past == 0"], "key float32[batch, 4, seq, 16]"),
        (["--input", "x=batch,1,64"], "key float32[batch, 4, past + 1, 16]"),
        (["--memory", "--at", "batch=2,seq=8,past=100"], "304,992 bytes MatMul products"),
        (["--every-peak"], "peak memory, the greatest of"),
        (
            ["--cost", "--at", "batch=2,seq=8,past=100"],
            f"{2 * 8 * 64 * (4 * 64 + 2 * 108):,} MatMul",
        ),
        (["--rename", "past=cache,x_dim1=n"], "key float32[batch, 4, cache + n, 16]"),
        (["--input", "past_*=batch,4,7,16"], "value float32[batch, 4, seq + 7, 16]"),
        (["--assume", "x_dim1 == 1"], "y float32[batch, 1, 64]"),
    ],
)
def test_options(options, line, capsys):
    assert main(["infer", EXAMPLE, *options]) == 0
    assert line.split() in [found.split() for found in capsys.readouterr().out.splitlines()]


def test_json_loads(capsys):
    assert main(["infer", EXAMPLE, "--json"]) == 0
    assert Analysis.from_json(capsys.readouterr().out).dump(every_value=False) + "\n" == SUMMARY


def test_the_output_has_the_shapes(tmp_path):
    assert main(["infer", EXAMPLE, "-o", str(tmp_path / "out.onnx")]) == 0
    key = onnx.load(tmp_path / "out.onnx").graph.output[1]
    assert key.type.tensor_type.shape.dim[2].dim_param == "past + seq"


def test_an_output_that_cannot_be_written_gets_one_line(tmp_path, capsys):
    assert main(["infer", EXAMPLE, "-o", str(tmp_path / "missing/out.onnx")]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)


def test_a_graph_that_can_never_run(tmp_path, capsys):
    target = tmp_path / "out.onnx"
    assert main(["infer", EXAMPLE, "--input", "past_key=batch,3,past,16", "-o", str(target)]) == 1
    assert capsys.readouterr().err.splitlines() == [
        "error: Concat append_key can never run: axis 1 has the sizes 3 and 4",
        "  operands",
        "    past_key  float32[batch, 3, past, 16]",
        "    new_key   float32[batch, 4, seq, 16]",
        "  3 is axis 1 of past_key",
        "    3   axis 1 of the input past_key",
        "  4 is axis 1 of new_key",
        "    12  element 2 of the constant by_head",
        "        passed on by Reshape split_heads and Transpose qkv_by_head",
        "    4   Split query, from 12",
        "  of the inputs' axes, the node requires past_key_dim1 == 4",
        f"error: {target} is not written, since the model can never run",
    ]
    assert not target.exists()


def test_a_repeated_clash_is_explained_once(tmp_path, capsys):
    model = runtime.parse("(float[2] a, float[3] b) => (y, z) { y = Add (a, b)  z = Mul (a, b) }")
    onnx.save(model, tmp_path / "twice.onnx")
    assert main(["infer", str(tmp_path / "twice.onnx")]) == 1
    lines = capsys.readouterr().err.splitlines()
    assert lines.count("  operands") == 1
    assert lines[-1].startswith("error: Mul z") and "cannot broadcast 2 with 3" in lines[-1]


def test_strict_stops_at_the_bad_node(capsys):
    assert main(["infer", EXAMPLE, "--input", "past_key=batch,3,past,16", "--strict"]) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert "Concat append_key" in err and "float32[batch, 3, past, 16]" in err


def test_sizes_that_cannot_run(capsys):
    assert main(["infer", EXAMPLE, "--at", "seq=500,past=13"]) == 1
    assert "required by Gather embed_positions, but seq = 500, past = 13" in capsys.readouterr().err


def test_explain(capsys):
    assert main(["explain", EXAMPLE, "weights"]) == 0
    assert "  past + seq  Concat append_key, from past and seq\n" in capsys.readouterr().out


def test_a_rule_comes_from_a_file(custom, tmp_path, capsys):
    assert main(["infer", custom]) == 0
    assert capsys.readouterr().err.startswith("warning: no rule for acme.Twice")
    first = written(tmp_path, RULES.format("x"), "first.py")
    second = written(tmp_path, RULES.format("Tensor([2 * x.shape[0]], x.dtype)"))
    assert main(["infer", custom, "--rules", first, "--rules", second]) == 0
    out, err = capsys.readouterr()
    assert "  y  float32[2*n]\n" in out and err == ""


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def broken(:", "my_ops.py, line 1: SyntaxError"),
        ("\nimport no_such_module", "my_ops.py, line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "line 1: SystemExit"),
        ("rules = {}", "has no rules"),
        (None, "there is no such file"),
    ],
)
def test_a_broken_file_of_rules_gets_one_line(source, reason, custom, tmp_path, capsys):
    path = written(tmp_path, source) if source else str(tmp_path / "missing.py")
    assert main(["infer", custom, "--rules", path]) == 2
    err = capsys.readouterr().err
    assert reason in err and err.count("\n") == 1


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--strict"], 70)])
def test_a_rule_that_raises_is_named(options, status, custom, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("SHAPESYM_TRACEBACK", raising=False)
    rules = written(tmp_path, RULES.format("x.shape[5]"))
    assert main(["infer", custom, "--rules", rules, *options]) == status
    err = capsys.readouterr().err
    assert "acme.Twice y" in err and "IndexError" in err and err.count("\n") == 1
