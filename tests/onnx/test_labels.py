"""A label is a claim: which ones are used, which get a warning, and what is written back."""

import numpy as np
import pytest

import shapesym as ss
from shapesym.cli import main
from shapesym.onnx import analyze, infer_shapes, save
from tests.support.fusing import runner
from tests.support.runtime import REFUSALS, parse

# The ways in which decoders apply a mask to the keys, which are `[batch, past + seq]`.
USES = {
    "broadcast": "y = Add (keys, mask)",
    "concat": "y = Concat <axis = 0> (keys, mask)",
    "gather": """sizes = Shape (keys) rows = Gather (sizes, zero) total = Gather (sizes, one)
        own = Shape (mask) stride = Gather (own, one)
        row = Range (zero, rows, one) column = Range (zero, total, one)
        upright = Unsqueeze (row, last) starts = Mul (upright, stride)
        indices = Add (starts, column) flat = Reshape (mask, last) y = Gather (flat, indices)""",
    "none": "y = Neg (mask)",
}


def decoder(label, use):
    return parse(f"""(float[batch, seq] x, float[batch, past] cache, float[batch, "{label}"] mask)
        => (float[?, ?] y, float[?, ?] keys)
        <int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{-1}}> {{
        keys = Concat <axis = 1> (cache, x) {USES[use]} }}""")


def ones(**shapes):
    return {name: np.ones(shape, np.float32) for name, shape in shapes.items()}


def labels(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


@pytest.mark.parametrize("use", ["broadcast", "concat", "gather"])
def test_a_formula_that_the_graph_bears_out_is_used(use):
    analysis = analyze(decoder("past + seq", use))
    assert str(analysis.inputs["mask"]) == "float32[batch, past + seq]"
    assert not analysis.warnings


@pytest.mark.parametrize("use", USES)
def test_a_formula_that_would_narrow_the_model_is_not(use):
    model = decoder("past + 1", use)
    analysis = analyze(model)
    assert str(analysis.inputs["mask"]) == "float32[batch, mask_dim1]"
    (warning,) = analysis.warnings
    assert "'past + 1'" in warning and "mask_dim1" in warning
    prompt = {"x": (2, 5), "cache": (2, 3), "mask": (2, 8)}
    y, _ = runner(model)(ones(**prompt))
    assert analysis.shape_function()(prompt)["y"] == y.shape


def test_an_assumption_can_bear_it_out_and_the_user_can_insist():
    model = decoder("past + 1", "broadcast")
    for options in ({"assume": "seq == 1"}, {"inputs": {"mask": "batch,past + 1"}}):
        analysis = analyze(model, **options)
        assert str(analysis.inputs["mask"]) == "float32[batch, past + 1]"
        assert not [warning for warning in analysis.warnings if "labelled" in warning]


def test_a_formula_follows_the_sizes_that_the_user_gives():
    analysis = analyze(decoder("past + seq", "broadcast"), inputs={"cache": "batch,7"})
    assert str(analysis.inputs["mask"]) == "float32[batch, seq + 7]"


@pytest.mark.parametrize("label", ["past + seq", "past + 1"])
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "options", [{}, {"inputs": {"mask": "batch,past + 2*seq - seq"}}, {"ignore_labels": True}]
)
def test_an_annotated_model_reads_back_to_the_same_analysis(label, use, options):
    model = decoder(label, use)
    first, again = analyze(model, **options), analyze(infer_shapes(model, **options))
    assert (dict(again), again.inputs) == (dict(first), first.inputs)
    assert (again.requirements, again.assumptions) == (first.requirements, first.assumptions)
    assert not again.warnings


def image(*dims):
    return parse(f"(float[{', '.join(dims)}] x) => (y) {{ y = Relu (x) }}")


@pytest.mark.parametrize("word", ["dynamic", "Dynamic", "DYNAMIC", "dynamic_axes", "unk", '"*"'])
def test_a_placeholder_on_several_axes_is_several_sizes(word):
    assert str(analyze(image(word, "3", word, word))["y"]) == "float32[x_dim0, 3, x_dim2, x_dim3]"


@pytest.mark.parametrize("dims", ["batch, seq, seq", "dynamic, 3", "dynamic_0, dynamic_0"])
def test_any_other_name_is_one_size(dims):
    assert str(analyze(image(dims))["y"]) == f"float32[{dims}]"


def test_labels_can_be_ignored(tmp_path, capsys):
    save(decoder("past + seq", "none"), path := str(tmp_path / "decoder.onnx"))
    analysis = analyze(path, ignore_labels=True, inputs={"x": "1,seq"})
    assert [str(value) for value in analysis.inputs.values()] == [
        "float32[1, seq]",
        "float32[cache_dim0, cache_dim1]",
        "float32[mask_dim0, mask_dim1]",
    ]
    assert not analysis.warnings
    assert main(["infer", path, "--ignore-labels"]) == 0
    assert "float32[mask_dim0, mask_dim1]" in capsys.readouterr().out


def reusing(rows):
    return parse(f"""(float[n, 4] x, float[{rows}, 4] row) => (float[?, ?] y)
        <float[same, 4] a, float[same, 4] b, float[same, 4] c> {{
        a = Sin (x) b = Cos (a) c = Concat <axis = 0> (b, row) y = Sin (c) }}""")


@pytest.mark.parametrize(("rows", "size"), [("1", "n + 1"), ("n", "2*n")])
def test_a_label_on_two_sizes_gets_a_warning_and_annotating_mends_it(rows, size):
    model, inputs = reusing(rows), ones(x=(1, 4), row=(1, 4))
    with pytest.raises(REFUSALS, match="re-use buffer"):
        runner(model, optimised=True)(inputs)
    (warning,) = analyze(model).warnings
    assert f"'same' is on two different sizes, n in 'a' and {size} in 'c'" in warning
    assert runner(infer_shapes(model), optimised=True)(inputs)[0].shape == (2, 4)


def test_sizes_that_may_be_equal_get_none():
    assert not analyze(reusing("m"), assume="m == 0").warnings


def test_a_formula_is_not_written_like_the_name_of_another_size():
    model = parse("""(float["2*_u0"] a, float[n] x) => (float[?] z) <int64[1] axis = {0}> {
        i = NonZero (x) c = Cast <to = 1> (i) f = Squeeze (c, axis) d = Concat <axis = 0> (f, f)
        e = Neg (d) r = ReduceSum (e) p = Add (a, r) q = Sin (p) z = Concat <axis = 0> (q, x) }""")
    annotated = infer_shapes(model)
    written = {info.name: labels(info) for info in annotated.graph.value_info}
    assert written["p"] == ["2*_u0"] != written["d"]
    assert runner(annotated, optimised=True)(ones(a=10, x=3))[0].shape == (13,)


@pytest.mark.parametrize("test", ["bool c", "bool c = {1}", "bool c = {0}"])
def test_no_stale_type_stays_in_a_subgraph(test):
    model = parse(f"""(float[1, 4] x, {test}) => (float[1, 4] y) {{
        r = Relu (x)
        y = If (c) <
            then_branch = t () => (float[1, 4] o) <float[1, 4] r> {{
                s = Shape (r) o = ConstantOfShape (s) }},
            else_branch = e () => (float[1, 4] p) <float[1, 4] q> {{ q = Neg (r) p = Neg (q) }}>
    }}""")
    annotated = infer_shapes(model, inputs={"x": "batch,4"}, freeze_initializers=True)
    for branch in annotated.graph.node[1].attribute:
        assert [1, 4] not in map(labels, (*branch.g.value_info, *branch.g.output))
    for taken in (True, False):
        (y,) = runner(annotated, optimised=True)(ones(x=(3, 4)) | {"c": np.array(taken)})
        assert y.shape == (3, 4)


def merged(flag, test):
    """Each branch uses only one of two inputs that share a label."""
    return parse(f"""(float[n] states, float[n] cache, {flag}) => (float[?] y)
        <int64 zero = {{0}}> {{ {test}
        y = If (c) <
            then_branch = t () => (float[?] p) {{ p = Neg (cache) }},
            else_branch = e () => (float[?] q) {{ q = Relu (states) }}>
    }}""")


TIED = {"cache": "n"}  # the file's label alone would not tie the two


def test_generated_code_takes_a_dummy_for_an_input_of_the_other_branch():
    model = merged("int64 flag", "c = Greater (flag, zero)")
    shapes = analyze(model, inputs=TIED).shape_function()
    call = {"states": (11,), "cache": (0,), "flag": ()}
    for flag in (0, 1):
        (y,) = runner(model)(ones(states=11, cache=0) | {"flag": np.array(flag)})
        assert shapes(call, {"flag": flag}) == {"y": y.shape}
    assert shapes(call) == {"y": None}
    assert shapes(call | {"cache": (11,)}) == {"y": (11,)}


def test_or_says_nothing_if_only_a_run_tells_the_branch():
    model = merged("float flag", "c = IsNaN (flag)")
    call = {"states": (3,), "cache": (5,), "flag": ()}
    assert analyze(model, inputs=TIED).shape_function()(call) == {"y": None}
    assert analyze(model).shape_function()(call) == {"y": (None,)}


def test_it_still_refuses_inputs_that_the_branch_taken_uses():
    model = merged("int64 flag", "c = Greater (flag, zero) s = Neg (states)")
    shapes, call = analyze(model).shape_function(), {"states": (3,), "cache": (5,), "flag": ()}
    assert shapes(call, {"flag": 0}) == {"y": (3,)}
    with pytest.raises(ValueError, match=r"cache.shape\[0\] == n"):
        shapes(call, {"flag": 1})


def test_a_size_that_is_baked_into_a_node_gets_a_warning():
    model = parse("""(float[1, 2, 16] image) => (float[1, 32] y) <int64[2] target = {1, 32}> {
        a = Relu (image) y = Reshape (a, target) }""")
    assert not analyze(model).warnings
    assert analyze(model, inputs={"image": "batch,2,16"}).warnings == [
        "Reshape y requires batch == 1, so axis 0 of 'image' does not become dynamic"
    ]
    assert not analyze(model, inputs={"image": "batch,2,16"}, assume="batch == 1").warnings


def test_only_a_model_with_overridable_initializers_is_analysed_twice():
    calls, rules = [], ss.Registry()
    rules.add("Relu", lambda facts, x: calls.append(x) or x)
    body = "=> (y) { t = Relu (x) y = Reshape (t, to) }"
    analyze(parse(f"(float[n] x, int64[k] to) {body}"), registry=rules)
    assert len(calls) == 1
    analyze(parse(f"(float[n] x, int64[2] to = {{-1, 2}}) {body}"), registry=rules)
    assert len(calls) == 3
