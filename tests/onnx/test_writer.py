import numpy as np
import onnx
import onnxruntime
import pytest

from shapesym import InputError, evaluate
from shapesym.onnx import analyze, annotate, infer_shapes
from tests.support.runtime import parse

GRAPHS = {
    "names": """(float["batch size", ?] x, float["batch size", "lambda"] w) => (float[?, ?] y) {
        t = Concat <axis = 1> (x, w)
        y = Concat <axis = 0> (t, t)
    }""",
    "unnamed": """(float[?, 2] x, float[n, 2] w) => (float[?, ?] y) {
        t = Relu (x)
        y = Concat <axis = 1> (t, w)
    }""",
    "stale": """(float[n, 2] x, float[n, 2] w) => (float[1, 2] y) <int64[7] t> {
        t = Add (x, w)
        y = Transpose (t)
    }""",
    "unknown rank": """(float[n, 2] x, float[m, 2] w) => (float[rows, 2] y) <float[9, 9] t> {
        t = Squeeze (x)
        y = Relu (t)
    }""",
    "data-dependent": """(float[n, 2] x, float[m, 2] w) => (int64[?, ?] y) {
        t = NonZero (x)
        y = Concat <axis = 1> (t, t)
    }""",
    "sequence": """(float[n, 2] x, float[m, 2] w) => (seq(float[?, 2]) y) {
        t = SequenceConstruct (x, w)
        y = SequenceInsert (t, x)
    }""",
    "optional": """(float[n, 2] x, float[m, 2] w) => (float[?, ?] y, optional(float[?, ?]) o) {
        t = Optional (x)
        u = Identity (t)
        o = Identity (u)
        y = OptionalGetElement (u)
    }""",
    "if": """(float[n, 2] x, float[m, 2] w) => (float[?, ?] y) <float zero = {0}> {
        sum = ReduceSum <keepdims = 0> (x)
        c = Greater (sum, zero)
        y = If (c) <
            then_branch = a () => (float[1, 1] p) { t = Concat <axis = 0> (x, w) p = Relu (t) },
            else_branch = b () => (float[?, ?] q) { q = Relu (w) }
        >
    }""",
    "dead branch": """(float[n, 2] x, float[m, 2] w) => (float[?, ?] y) <bool c = {1}> {
        y = If (c) <
            then_branch = a () => (float[?, ?] p) { p = Relu (x) },
            else_branch = b () => (float[?, ?] q) { t = Neg (w) q = Relu (t) }
        >
    }""",
    "loop": """(float[n, 2] x, float[m, 2] w) => (float[?, ?] y) <int64 trips = {3}> {
        y = Loop (trips, "", x) <
            body = b (int64 i, bool go, float[?, ?] old) => (bool on, float[?, ?] new) {
                on = Identity (go)
                t = Concat <axis = 0> (old, w)
                new = Relu (t)
            }
        >
    }""",
    "function": """(float[n, 2] x, float[m, 2] w) => (float[?, ?] y) {
        t = my.Twice (x)
        y = my.Twice (t)
    }
    <domain: "my", opset_import: ["": 22]> Twice (a) => (b) { b = Concat <axis = 0> (a, a) }""",
}
CUSTOM = """(float[n, m] x, float[4] w) => (float[?, ?] y) <float[boxes, m] t> {
    t = my.Op (x)
    y = Concat <axis = 0> (t, x)
}"""


def build(text):
    return parse(text, domains={"my": 1})


def dims(graph, name):
    (info,) = (i for i in (*graph.input, *graph.value_info, *graph.output) if i.name == name)
    if not info.type.tensor_type.HasField("shape"):
        return None
    found = info.type.tensor_type.shape.dim
    return [getattr(dim, dim.WhichOneof("value") or "dim_param") for dim in found]


def metadata(model):
    return {entry.key: entry.value for entry in model.metadata_props}


@pytest.mark.parametrize("name", GRAPHS)
def test_an_annotated_model_is_valid_and_runs_as_its_shapes_say(name):
    model = build(GRAPHS[name])
    annotated = infer_shapes(model, strict=True)
    assert model == build(GRAPHS[name])
    onnx.checker.check_model(annotated, full_check=True)
    session = onnxruntime.InferenceSession(annotated.SerializeToString())
    (y,) = session.run(["y"], dict.fromkeys("xw", np.ones((3, 2), "f")))
    sizes = {d: n for i in "xw" for d, n in zip(dims(annotated.graph, i), (3, 2), strict=True)}
    for written, real in zip(dims(annotated.graph, "y") or (), np.shape(y), strict=False):
        if "_u" not in str(written) and written != "rows":
            assert evaluate(written, sizes) == real


@pytest.mark.parametrize("text", [*GRAPHS.values(), CUSTOM], ids=[*GRAPHS, "custom"])
@pytest.mark.parametrize("inputs", [None, {"x": "2*k + 1,?"}])
def test_annotating_twice_gives_the_same_bytes(text, inputs):
    once = infer_shapes(build(text), inputs=inputs)
    assert infer_shapes(once).SerializeToString() == once.SerializeToString()
    assert infer_shapes(once, inputs=inputs).SerializeToString() == once.SerializeToString()
    assert not [warning for warning in analyze(once).warnings if "declares" in warning]


def test_a_name_stands_alone_as_it_is_and_in_a_formula_in_backticks():
    graph = infer_shapes(build(GRAPHS["names"])).graph
    assert dims(graph, "x") == ["batch size", "x_dim1"]
    assert dims(graph, "t") == ["batch size", "`lambda` + x_dim1"]
    assert dims(graph, "y")[0] == "2*`batch size`"


def test_an_inputs_formula_keeps_its_spelling():
    model = parse("""(float["1+n"] x, float[n] a, float[1] b) => (y) {
        t = Concat <axis = 0> (a, b) y = Add (x, t) }""")
    graph = infer_shapes(model).graph
    assert (dims(graph, "x"), dims(graph, "y")) == (["1+n"], ["n + 1"])


def test_where_nothing_is_known_only_an_output_keeps_its_shape():
    graph = infer_shapes(build(GRAPHS["unknown rank"])).graph
    assert (dims(graph, "t"), dims(graph, "y")) == (None, ["rows", 2])


def test_what_was_taken_on_trust_stays_unless_an_input_changed_under_it():
    assert dims(infer_shapes(build(CUSTOM)).graph, "t") == ["boxes", "m"]
    assert dims(infer_shapes(build(CUSTOM), inputs={"x": "m,n"}).graph, "t") == ["boxes", ""]


def test_live_branches_are_annotated_and_dead_ones_left():
    then = infer_shapes(build(GRAPHS["if"])).graph.node[2].attribute[0].g
    assert dims(then, "t") == dims(then, "p") == ["m + n", 2]
    model = build(GRAPHS["dead branch"])
    assert infer_shapes(model).graph.node[0].attribute[1] == model.graph.node[0].attribute[1]


def test_nothing_but_shapes_and_own_metadata_changes():
    model = build(GRAPHS["stale"])
    model.metadata_props.add(key="shapesym.requires", value="n == 9")
    model.metadata_props.add(key="author", value="someone")
    for info in (model.graph.input[0], model.graph.output[0]):
        info.doc_string, info.type.denotation = "text", "IMAGE"
        info.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.graph.value_info[0].doc_string = "kept"
    annotated = infer_shapes(model)
    assert metadata(annotated) == {
        "author": "someone",
        "shapesym.requires": "",
        "shapesym.assumes": "",
    }
    assert dims(annotated.graph, "t") == ["n", 2]
    for each in (model, annotated):
        each.ClearField("metadata_props")
        each.graph.value_info[0].ClearField("type")
        for dim in each.graph.output[0].type.tensor_type.shape.dim:
            dim.ClearField("value")
    assert annotated == model


def test_each_condition_is_one_line():
    model = parse("(float[n, 2] x, float[3, 2] w) => (y) { y = Concat <axis = 1> (x, w) }")
    model.graph.node[0].name = "two\nlines\u2028n == 4"
    (line,) = metadata(infer_shapes(model))["shapesym.requires"].splitlines()
    assert line.startswith("n == 3  # Concat two")


def test_frozen_inputs_are_listed():
    model = parse("(float[n] x, int64[1] to = {-1}) => (y) { y = Reshape (x, to) }")
    assert metadata(infer_shapes(model, freeze_initializers=True))["shapesym.frozen"] == "to"
    assert "shapesym.frozen" not in metadata(infer_shapes(model))


@pytest.mark.parametrize("length", [1, 100, 127, 128, 20_000])
def test_names_of_any_length_are_written(length):
    model = parse("(float[n] x) => (y) { t = Relu (x) y = Relu (t) }")
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = name = "é" * length
    assert dims(infer_shapes(model).graph, name) == ["n"]


def test_an_analysis_of_another_model_is_refused():
    with pytest.raises(InputError, match="another model"):
        annotate(build(GRAPHS["if"]), analyze(build(GRAPHS["stale"])))
