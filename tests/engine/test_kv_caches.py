import onnx.parser
import pytest

import shapesym as ss
import shapesym.onnx
from shapesym import Graph, InputError, Tensor
from shapesym.cli import main

HEADER = '<ir_version: 10, opset_import: ["": 23, "com.microsoft": 1]>'


def flattened_and_restored():
    graph = Graph({"x": Tensor(["b", "s", 64], "float32"), "w": Tensor(["b", "k", 64], "float32")})
    flat = graph.add("reshape", "x", target=[-1, 64])
    graph.output(graph.add("reshape", flat, graph.add("shape_of", "x"), output="y"))
    return graph


def assumed(analysis):
    return [str(statement.condition) for statement in analysis.assumptions]


@pytest.mark.parametrize("operands", [["x", "w"], ["w", "x"]])
def test_an_unused_concat_changes_no_other_shape(operands):
    graph = flattened_and_restored()
    graph.add("concat", operands, axis=1)
    analysis = ss.analyze(graph)
    assert analysis["y"] == Tensor(["b", "s", 64], "float32")
    assert "s >= 1" in assumed(analysis)


def test_an_input_whose_extension_is_an_output_may_be_empty():
    graph = flattened_and_restored()
    graph.output(graph.add("concat", ["x", "w"], axis=1))
    assert "s >= 1" not in assumed(ss.analyze(graph))
    assert "s >= 1" in assumed(ss.analyze(graph, may_be_empty=()))


@pytest.mark.parametrize("names", ["s", "s, k", ["s"], ss.symbol("s"), ss.symbols("k s")])
def test_the_caller_says_which_sizes_may_be_empty(names):
    graph = flattened_and_restored()
    assert "s >= 1" not in assumed(ss.analyze(graph, may_be_empty=names))
    assert "s >= 1" not in assumed(ss.Session(graph, may_be_empty=names).analysis())


def test_a_name_that_no_input_has_is_refused():
    with pytest.raises(InputError, match="may_be_empty names 'past', which no input has"):
        ss.analyze(flattened_and_restored(), may_be_empty=["past"])


def test_a_session_notices_a_cache_that_was_added():
    graph = flattened_and_restored()
    session = ss.Session(graph)
    session["y"]
    graph.output(graph.add("concat", ["x", "w"], axis=1))
    assert "s >= 1" not in assumed(session.analysis())


def test_a_size_that_is_equal_to_a_cache_length_is_not_assumed_away():
    facts = ss.Facts()
    facts.note_cache_length(ss.symbol("past"))
    facts.require_equal("mask", "past")
    assert [facts.try_assume(f"{name} >= 1") for name in ("mask", "past", "n")] == [0, 0, 1]


@pytest.mark.parametrize(
    ("cache", "nodes"),
    [
        ("b, past, 4", "y = Concat <axis = -2> (cache, x)"),
        ("b, past, 4", "c = Cast <to = 1> (cache) j = Concat <axis = 1> (c, x) y = Identity (j)"),
        ("b, 4, past", "c = Transpose <perm = [0, 2, 1]> (cache) y = Concat <axis = 1> (c, x)"),
        (
            "2, b, past, 4",
            """k = Gather (cache, zero) j = Concat <axis = 1> (k, x) u = Unsqueeze (j, first)
            y = Concat <axis = 0> (u, u)""",
        ),
        (
            "b, past, 4",
            """y = If (flag) <then_branch = t () => (p) { p = Concat <axis = 1> (cache, x) },
                              else_branch = e () => (q) { q = Identity (x) }>""",
        ),
        (
            "b, 1, past, 4",
            "o, y, v = Attention <q_num_heads = 1, kv_num_heads = 1> (x, x, x, , cache, cache)",
        ),
    ],
)
def test_the_onnx_host_finds_the_length_of_a_cache(cache, nodes):
    model = onnx.parser.parse_model(
        f"""{HEADER} g (float[{cache}] cache, float[b, seq, 4] x, bool flag) => (y)
        <int64 zero = {{0}}, int64[1] first = {{0}}> {{ {nodes} }}"""
    )
    assert shapesym.onnx.analyze(model).result.may_be_empty == {ss.symbol("past")}


def test_the_command_takes_the_sizes_that_may_be_empty(tmp_path, capsys):
    path = tmp_path / "model.onnxtxt"
    path.write_text(
        f"{HEADER} g (float[n] x, float[1, m] z) => (y) {{ s = Shape (x) y = Reshape (z, s) }}"
    )
    main(["infer", str(path)])
    assert "assumes" in capsys.readouterr().out
    main(["infer", str(path), "--may-be-empty", "n,m"])
    assert "assumes" not in capsys.readouterr().out
