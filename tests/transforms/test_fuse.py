import numpy as np
import pytest
from hypothesis import given, strategies as st

import shapesym as ss
from shapesym import ops, strategies
from shapesym.dims.parsing import formula
from shapesym.ops.creation import SymbolBinding
from shapesym.transforms.fuse import expand_shapes, fuse_shapes
from tests.support.python_oracle import BOX, SYMBOLS, value

NUMPY = {
    "shape_of": lambda x: np.array(x.shape),
    "gather": np.take,
    "reshape": lambda x, target: np.reshape(x, target),
    "cast": lambda x, dtype: x.astype(dtype),
    "identity": lambda x: x,
    "stack": lambda xs, axis: np.stack(xs, axis),
}


def run(graph, inputs):
    """A graph of primitive operators, in NumPy."""
    values = dict(inputs)
    for name, tensor in graph.constants.items():
        items = [ss.evaluate(item, {}) for item in tensor.data]
        values[name] = np.array(items, tensor.dtype).reshape(tensor.shape)
    for node in graph.nodes:
        operands = [
            values[i] if isinstance(i, str) else [values[n] for n in i] for i in node.inputs
        ]
        function = NUMPY.get(node.op) or getattr(np, node.op)
        with np.errstate(all="raise"):
            values[node.outputs[0]] = np.asarray(function(*operands, **node.attributes))
    return [values[name] for name in graph.outputs]


def integer(graph, number):
    return graph.constant(f"{graph.name}c{len(graph.constants)}", ss.Tensor([], "int64", [number]))


def size_of(graph, x, axis):
    return graph.add("gather", graph.add("shape_of", x), integer(graph, axis))


def operators(graph):
    return [node.op for node in graph.nodes]


def merging():
    graph = ss.Graph()
    a, b = graph.input("a", ss.Tensor(["n"])), graph.input("b", ss.Tensor(["m"]))
    x = graph.input("x", ss.Tensor(["n", "m", 6], "float32"))
    rows = graph.add("multiply", size_of(graph, a, 0), size_of(graph, b, 0))
    target = graph.add("stack", [rows, size_of(graph, graph.add("like", x), 2)], output="target")
    graph.output(graph.add("reshape", x, target, output="y"))
    return graph


def test_a_chain_becomes_one_node_on_as_few_inputs_as_it_can():
    graph = merging()
    before = list(graph.nodes), dict(graph.constants)
    fused = fuse_shapes(graph)
    assert operators(fused) == ["generate_shape", "reshape"]
    assert (fused.nodes[0].inputs, fused.constants) == (("x",), {})
    assert ss.analyze(fused)["y"] == ss.Tensor(["m*n", 6], "float32")
    assert (graph.nodes, graph.constants) == before
    assert operators(fuse_shapes(fused)) == operators(fused)


def test_expanding_is_the_inverse():
    expanded = expand_shapes(fuse_shapes(merging()))
    assert "generate_shape" not in operators(expanded)
    assert run(expanded, {"x": np.zeros((2, 5, 6))})[0].shape == (10, 6)
    assert operators(fuse_shapes(expanded)) == ["generate_shape", "reshape"]


def test_the_fewest_inputs_are_not_the_greedy_choice():
    graph = ss.Graph()
    shapes = {"wide": "a b c d", "left": "a b e", "right": "c d f"}
    names = [graph.input(name, ss.Tensor(ss.symbols(dims))) for name, dims in shapes.items()]
    graph.output(graph.add("concat", [graph.add("shape_of", name) for name in names]))
    assert set(fuse_shapes(graph).nodes[0].inputs) == {"left", "right"}


def test_formulas_of_inputs_and_data_are_bound():
    graph = ss.Graph()
    x, y = graph.input("x", ss.Tensor(["2*n + 1"])), graph.input("y", ss.Tensor(["p + q"]))
    k = graph.input("k", ss.Tensor([], "int64"))
    half = graph.add("floor_divide", size_of(graph, x, 0), integer(graph, 2))
    graph.output(graph.add("stack", [half, graph.add("add", size_of(graph, y, 0), k)]))
    fused = fuse_shapes(graph)
    assert operators(fused) == ["generate_shape"]
    assert ss.analyze(fused).outputs == ss.analyze(graph).outputs
    inputs = {"x": np.zeros(7), "y": np.zeros(4), "k": np.array(-9)}
    assert run(expand_shapes(fused), inputs)[0].tolist() == [3, -5]


def test_a_size_that_only_a_run_tells_is_read_where_it_arises_and_effects_stay():
    rules = ss.Registry()
    rules.add("filter", lambda facts, x: ss.Tensor(["?"], x.dtype))
    graph = ss.Graph()
    kept = graph.add("filter", graph.input("x", ss.Tensor(["n"])), output="kept")
    graph.add("print", kept)
    count = size_of(graph, graph.add("like", kept), 0)
    graph.output(graph.add("add", count, count), size_of(graph, graph.add("shape_of", kept), 0))
    fused = fuse_shapes(graph, rules)
    assert operators(fused) == ["filter", "print", "generate_shape"]
    assert fused.nodes[-1].inputs == ("kept",)
    assert [tensor.data for tensor in fused.constants.values()] == [(1,)]


def test_regions_are_fused_and_expanded():
    graph = ss.Graph()
    x = graph.input("x", ss.Tensor(["n"]))
    size, branches = size_of(graph, x, 0), {}
    for name, op in (("then_branch", "add"), ("else_branch", "multiply")):
        branches[name] = branch = graph.region()
        branch.output(branch.add("tile", x, branch.add("stack", [branch.add(op, size, size)])))
    graph.output(graph.add("if", graph.input("test", ss.Tensor([], "bool")), **branches))
    fused = fuse_shapes(graph)
    assert operators(fused) == ["if"]
    for region in fused.nodes[0].regions.values():
        assert operators(region) == ["generate_shape", "tile"]
    regions = ss.analyze(expand_shapes(fused)).result.top.regions
    (found,) = regions.values()
    lengths = [result.values[result.graph.outputs[0]].shape for result in found.values()]
    assert lengths == [(ss.dim("2*n*n"),), (ss.dim("n*n*n"),)]


N, M, T = map(ss.dim, SYMBOLS)
BINDINGS = [
    SymbolBinding(N, 0, "axis", 0),
    SymbolBinding(M, 0, "axis", 1),
    SymbolBinding(T, 1, "datum", 0),
]


@given(
    st.tuples(
        st.just("int32"), st.lists(strategies.dim_texts(symbols=SYMBOLS), min_size=2, max_size=2)
    )
    | st.tuples(
        st.just("bool"),
        st.lists(strategies.condition_texts(symbols=SYMBOLS), min_size=2, max_size=2),
    )
)
def test_expanded_formulas_have_their_values(drawn):
    dtype, texts = drawn
    graph = ss.Graph()
    operands = graph.input("x", ss.Tensor([N, M])), graph.input("t", ss.Tensor([1], "int64"))
    result = ss.Tensor([1, 2], dtype, texts)
    graph.output(graph.add("generate_shape", *operands, result=result, bindings=BINDINGS))
    expanded = expand_shapes(graph)
    for sizes in BOX[::7]:
        expected = [value(formula(text), sizes) for text in texts]
        inputs = {"x": np.zeros((sizes["n"], sizes["m"])), "t": np.array([sizes["t[0]"]])}
        (found,) = run(expanded, inputs)
        assert found.dtype == dtype
        assert None in expected or found.tolist() == [expected]


def test_generate_shape_refuses_bad_bindings():
    result = ss.Tensor([], "int64", ["n + m"])
    with pytest.raises(ss.InputError, match="m is bound to no operand"):
        ops.generate_shape(ss.Facts(), ss.Tensor([2]), result=result, bindings=BINDINGS[:1])
    with pytest.raises(ss.ShapeError, match="has no axis 1"):
        ops.generate_shape(ss.Facts(), ss.Tensor([2]), result=result, bindings=BINDINGS[:2])
