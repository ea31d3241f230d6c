from __future__ import annotations

import typing

import pytest

import shapesym as ss
from shapesym import UNKNOWN, Graph, Node, Registry, Tensor, TensorList, Value

X = Tensor(["n", 3], "float32")


def apply(function, *operands, values=None, outputs=1, **attributes):
    registry, graph = Registry(), Graph(values or {"x": X, "unknown": UNKNOWN})
    registry.add("op", function)
    names = graph.add("op", *operands, output=[f"y{i}" for i in range(outputs)], **attributes)
    analysis = ss.analyze(graph, registry, strict=True)
    return [analysis[name] for name in names]


def test_a_parameter_is_an_operand_or_else_an_attribute_or_else_its_default():
    def rule(facts, x, width=5):
        return Tensor([width if isinstance(width, int) else width.shape[0]])

    assert apply(rule, "x", "x")[0].shape == (ss.dim("n"),)
    assert apply(rule, "x", None, width=2)[0].shape == (2,)
    assert apply(rule, "x")[0].shape == (5,)


def test_nested_lists_arrive_as_lists():
    def rule(facts, tensors):
        assert tensors == [X, [X, [X]]]
        return ss.ops.concat(facts, tensors)

    assert apply(rule, ["x", ["x", ["x"]]])[0].shape == (ss.dim("3*n"), 3)


def test_the_annotation_says_how_an_unknown_arrives():
    def as_tensor(facts, x: Tensor):
        return Tensor([1], "bool" if x == Tensor(None) else "int8")

    def as_it_is(facts, x: Value):
        return Tensor([1], "bool" if x is UNKNOWN else "int8")

    assert apply(as_tensor, "unknown")[0].dtype == apply(as_it_is, "unknown")[0].dtype == "bool"
    assert apply(lambda facts, x: Tensor(x.shape), "unknown") == [UNKNOWN]


def test_a_list_fills_several_outputs():
    def rule(facts, x, *, output_count):
        return TensorList([Tensor([index]) for index in range(output_count)])

    assert apply(rule, "x", outputs=3) == [Tensor([0]), Tensor([1]), Tensor([2])]


@pytest.mark.parametrize(
    ("operands", "message"),
    [((), "'x' is missing"), (("x", "x"), "at most 1 operands"), (("list",), "must be a tensor")],
)
def test_wrong_operands_are_an_error(operands, message):
    def rule(facts, x: Tensor):
        return x

    with pytest.raises(ss.ShapeError, match=message):
        apply(rule, *operands, values={"x": X, "list": TensorList([X])})


def test_a_misspelt_attribute_of_a_built_in_operator_is_an_error():
    graph = Graph({"x": X})
    graph.add("concat", ["x", "x"], axes=1)
    assert "did you mean 'axis'" in str(ss.analyze(graph).errors[0])


def test_a_registry_overrides_its_parent_and_leaves_it_be():
    parent = Registry()
    parent.add("op", lambda facts: Tensor([1]))
    parent.add("op", lambda facts: Tensor([13]), since=13)
    child = Registry(parent)
    child.add("op", lambda facts: Tensor([20]), since=20)

    def size(registry, version):
        graph = Graph(nodes=[Node("op", [], ["y"], version=version)])
        return ss.analyze(graph, registry)["y"].shape[0]

    assert [size(child, version) for version in (12, 13, 20, 0)] == [1, 13, 20, 20]
    assert size(parent, 20) == 13


def test_null_is_an_absent_tensor():
    def rule(facts, x: Tensor, bias: Tensor | None = None):
        return x if bias is None else bias

    assert apply(rule, "x", "null", values={"x": X, "null": ss.Null()}) == [X]


MaybeTensor = Tensor | None


@pytest.mark.parametrize(
    "annotation",
    [
        typing.Optional[Tensor],  # noqa: UP045
        "typing.Optional[Tensor]",
        "None | Tensor",
        "MaybeTensor",
        "not_imported.Tensor | None",
    ],
)
def test_a_tensor_parameter_is_known_however_it_is_annotated(annotation):
    def rule(facts, x):
        return Tensor(x.shape, "bool")

    rule.__annotations__["x"] = annotation
    registry, graph = ss.Registry(), ss.Graph({"x": ss.UNKNOWN})
    registry.add("test", rule)
    result = graph.add("test", "x")
    assert ss.analyze(graph, registry, strict=True)[result].dtype == "bool"
