"""Ranks and sizes that grow without bound end in an answer or an error, and never in a hang."""

import pytest

import shapesym.onnx
from shapesym import Graph, LimitError, Tensor, analyze
from tests.support.runtime import parse

SQUARE = "s{i} = Shape (x{i}) x{j} = Tile (x{i}, s{i})"


def chain(first, step):
    steps = " ".join(step.format(i=i, j=i + 1) for i in range(40))
    return parse(f"({first} x0) => (x40) {{ {steps} }}")


@pytest.mark.parametrize(
    ("first", "step", "message"),
    [
        (
            "int64[n, m]",
            "x{j} = Gather (x{i}, x{i})",
            "Gather x10: a rank of 1025 .* limit of 1024",
        ),
        ("float[3]", SQUARE, r"Tile x8: a size is past the limit of 2\*\*256"),  # 3**256
    ],
)
def test_a_rank_or_a_size_past_its_limit_is_refused(first, step, message):
    with pytest.raises(LimitError, match=message):
        shapesym.onnx.analyze(chain(first, step))


def test_a_growing_coefficient_gives_way_to_a_fresh_symbol():
    analysis = shapesym.onnx.analyze(chain("float[n]", SQUARE), inputs={"x0": "3*n"})
    assert analysis["x1"] == Tensor(["9*n*n"], "float32")
    assert analysis["x40"].shape[0].symbols <= analysis.result.fresh_symbols.keys()


def test_a_growing_integer_without_a_dtype_becomes_unknown():
    graph = Graph()
    squares = [graph.constant("x", Tensor([], None, [3]))]
    for _ in range(40):
        squares.append(graph.add("multiply", squares[-1], squares[-1]))
    analysis = analyze(graph)
    assert analysis[squares[2]].data == (81,)
    assert analysis[squares[-1]].data is None
