"""Where onnxruntime and the specification differ, each runtime gets its own answer."""

import itertools

import numpy as np
import pytest

import shapesym as ss
from shapesym.cli.program import main
from shapesym.hosts import inline_definitions
from shapesym.onnx import analyze, fuse, infer_shapes, save
from tests.support.runtime import REFUSALS, broken, check, make_inputs, parse, session

DOMAINS = {"com.microsoft": 1, "com.microsoft.nchwc": 1, "ai.onnx.ml": 1}
CONSTANTS = """<float[1, 1, 1] w = {1}, int64[1] back = {-1}, int64[1] zero = {0}, int64[0] no = {},
    int64[1] most = {9223372036854775807}, int64[1] most32 = {2147483647}, int64[1] six = {6},
    int64[2] box = {8, 6}, float[1] tenths = {0.7}, float[1] three = {3}, float[1] one = {1}>"""


def graph(shape, nodes, dtype="float"):
    return f"({dtype}{shape} x) => (y) {CONSTANTS} {{ {nodes} }}"


def run_without_load_checks(shape, nodes, dtype):
    """onnx's own inference refuses some of these when it sees their sizes."""
    x = np.ones(shape, "float32" if dtype == "float" else dtype)
    runner = session(parse(graph("[]", nodes, dtype), domains=DOMAINS))
    return runner.run(["y"], {"x": x})[0].shape


POOL = "y = MaxPool <kernel_shape = [3], {}> (x)"
RESHAPE = "t = Concat <axis = 0> ({}) y = Reshape <allowzero = 1> (x, t)"
KEEP_ASPECT = 'y = Resize <axes = {}, keep_aspect_ratio_policy = "not_larger"> (x, , , {})'


@pytest.mark.parametrize(
    ("shape", "nodes", "specified"),
    [
        ([1, 1, 4], POOL.format('strides = [2], auto_pad = "VALID", ceil_mode = 1'), (1, 1, 1)),
        ([1, 1, 2], POOL.format("strides = [2]"), (1, 1, 0)),
        ([1, 1, 1], POOL.format("strides = [2], ceil_mode = 1"), None),
        ([1, 1, 1], POOL.format("strides = [3], dilations = [2]"), None),
        ([1, 1, 7], POOL.format('dilations = [2], auto_pad = "SAME_UPPER"'), (1, 1, 7)),
        ([1, 1, 3], 'y = ConvTranspose <auto_pad = "SAME_UPPER", strides = [3]> (x, w)', (1, 1, 9)),
        ([5], "y = Slice (x, back, most, zero, back)", (0,)),
        ([5], "y = Slice (x, back, most32, zero, back)", (0,)),
        ([3, 4], "e = Constant <value = float[0, 2] {}> () y = Concat <axis = 0> (e, x)", None),
        ([0, 4, 3], RESHAPE.format("zero, back, six"), None),
        ([1, 2, 3], KEEP_ASPECT.format([-1], "six"), (1, 2, 6)),
        ([1, 2, 3], KEEP_ASPECT.format([1, -1], "box"), (1, 4, 6)),
        ([10], "y = Resize (x, , tenths)", (6,)),
        ([5592407], "y = Resize (x, , three)", (16777221,)),
        ([1, 3], "y = Squeeze (x, no)", (1, 3)),
        ([1], "s = Squeeze (x) y = ReduceSum (s, back)", None),
    ],
)
def test_fixed_sizes_on_a_departure(shape, nodes, specified):
    dtype = "uint8" if shape == [5592407] else "float"
    model = parse(graph(shape, nodes, dtype), domains=DOMAINS)
    default, by_spec = analyze(model, strict=True), analyze(model, runtime="spec")
    assert default["y"].shape == run_without_load_checks(shape, nodes, dtype)
    assert (None if by_spec.errors else by_spec["y"].shape) == specified
    for analysis in (default, by_spec):
        (warning,) = analysis.warnings
        assert " y: onnxruntime " in warning and "differently in other runtimes" in warning


def test_a_size_on_which_onnxruntime_fails_the_conformance_tests_is_unknown():
    nodes = 'y = AveragePool <kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER"> (x)'
    model = parse(graph([1, 1, 7], nodes))
    default, by_spec = analyze(model), analyze(model, runtime="spec")
    assert default["y"].shape == (1, 1, *default.result.fresh_symbols)
    assert by_spec["y"].shape == (1, 1, 7)
    assert "gives float32[1, 1, 5] where" in default.warnings[0]


def test_a_split_that_onnxruntime_refuses():
    text = "(float[{}] x) => (y) {{ y, b, c, d = Split <num_outputs = 4> (x) }}"
    assert {"n": 5} in check(text.format("n"), sizes=range(12)).refused
    assert analyze(parse(text.format(5))).errors
    by_spec = analyze(parse(text.format(5)), runtime="spec")
    assert [by_spec[name].shape[0] for name in "ybcd"] == [2, 2, 1, 0]
    assert "onnxruntime refuses" in by_spec.warnings[0]


def test_a_scalar_has_one_row_of_non_zero_indices():
    text = "(float x) => (y) { y = NonZero (x) }"
    assert check(text, exact=False).analysis["y"].shape[0] == 1
    assert analyze(parse(text), runtime="spec")["y"].shape[0] == 0


def test_a_vectorised_dictionary_is_a_row():
    node = 'y = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (x)'
    model = parse(f"(map(string, float) x) => (y) {{ {node} }}", domains=DOMAINS)
    assert analyze(model)["y"].shape == session(model).run(None, {"x": {"a": 1.0}})[0].shape
    assert analyze(model, runtime="spec")["y"].shape == (2,)


def test_identical_nodes_share_a_warning_and_agreeing_sizes_get_none():
    pool = "MaxPool <kernel_shape = [3], strides = [2]> (x)"
    nodes = f"y = {pool} z = {pool}"
    (warning,) = analyze(parse(graph("[n, 1, 2]", nodes))).warnings
    assert warning.startswith("MaxPool y and 1 more: onnxruntime gives float32[n, 1, 1] where")
    for shape in ("[n, 1, 3]", "[n, 1, l]"):
        assert not analyze(parse(graph(shape, nodes))).warnings


def pool_attributes(dilations):
    for kernel, stride, dilation, ceil_mode in itertools.product((1, 4), (1, 3), dilations, (0, 1)):
        common = f"kernel_shape = [{kernel}], strides = [{stride}], ceil_mode = {ceil_mode}"
        if dilation > 1:
            common += f", dilations = [{dilation}]"
        yield f"{common}, pads = [{kernel // 2}, 0]"
        for auto_pad in ("VALID", "SAME_UPPER", "SAME_LOWER"):
            yield f'{common}, auto_pad = "{auto_pad}"'


@pytest.mark.parametrize(
    ("inputs", "node", "dilations"),
    [
        ("float[1, 1, l] x", "AveragePool <{}> (x)", (1, 2)),
        ("uint8[1, l, 2] x", "com.microsoft.NhwcMaxPool <{}> (x)", (1, 2)),
        ("uint8[1, 1, l] x", "com.microsoft.QLinearAveragePool <{}> (x, s, z, s, z)", (1,)),
    ],
)
def test_pools_at_every_size(inputs, node, dilations):
    for attributes in pool_attributes(dilations):
        text = f"({inputs}) => (y) <float s = {{1}}, uint8 z = {{0}}> {{ y = {node} }}"
        is_open = "AveragePool" in node and "dilations" in attributes and "SAME" in attributes
        options = {"exact": False, "refusals": False} if is_open else {}
        check(text.replace("{}", attributes), domains=DOMAINS, sizes=range(12), **options)


def test_a_pool_of_onnxruntimes_own_follows_it_under_either_runtime():
    window = 'auto_pad = "VALID", ceil_mode = 1, kernel_shape = [3, 3], strides = [2, 2]'
    text = graph("[1, 4, 4, 2]", f"y = com.microsoft.NhwcMaxPool <{window}> (x)", "uint8")
    by_spec = analyze(parse(text, domains=DOMAINS), runtime="spec")
    assert by_spec["y"].shape == check(text, domains=DOMAINS).analysis["y"].shape == (1, 2, 2, 2)
    assert not by_spec.warnings


def test_a_convolution_after_a_pool_of_a_short_axis_requires_nothing_more():
    nodes = "p = AveragePool <kernel_shape = [3], strides = [3]> (x) y = Conv (p, w)"
    analysis = check(graph("[1, 1, h]", nodes)).analysis
    assert str(analysis["y"]) == "float32[1, 1, max(h // 3, 1)]"
    assert [str(r.condition) for r in analysis.requirements] == ["h >= 1"]


def test_a_skip_connection_around_pools_still_requires_a_plain_multiple():
    pool = "MaxPool <kernel_shape = [2], strides = [2]>"
    up = "ConvTranspose <strides = [2], output_padding = [1]>"
    nodes = f"a = {pool} (x) b = {pool} (a) c = {up} (b, w) d = {up} (c, w)"
    analysis = check(graph("[1, 1, h]", f"{nodes} y = Concat <axis = 1> (x, d)")).analysis
    assert {str(r.condition) for r in analysis.requirements} == {"h >= 4", "h % 4 == 0"}
    assert str(analysis["b"]) == "float32[1, 1, h // 4]"


@pytest.mark.parametrize(
    ("shape", "nodes"),
    [
        ("[1, 1, n]", 'y = ConvTranspose <auto_pad = "SAME_LOWER", strides = [3]> (x, w)'),
        ("[n]", "y = Slice (x, back, most, zero, back)"),
        ("[n]", "y = Slice (x, back, most32, zero, back)"),
        ("[n, m]", "e = Constant <value = float[0, 2] {}> () y = Concat <axis = 0> (e, x)"),
        ("[n, m]", "e = Constant <value = float[1, 0] {}> () y = Concat <axis = 1> (x, e)"),
        ("[n, m, 3]", "s = Shape <end = 1> (x) " + RESHAPE.format("s, back")),
    ],
)
def test_symbolic_sizes_on_a_departure(shape, nodes):
    model = parse(graph(shape, nodes))
    runner = session(model)
    assumed = analyze(model, strict=True)
    general = analyze(model, strict=True, may_be_empty=[s for s in "nm" if s in shape])
    for n, m in itertools.product(range(4), repeat=2):
        sizes = {"n": n, "m": m}
        try:
            (y,) = runner.run(["y"], make_inputs(model, sizes))
        except REFUSALS:
            continue
        assert not broken(general.assumptions, sizes)
        for analysis in (assumed, general):
            if not broken(analysis.assumptions, sizes):
                assert not broken(analysis.requirements, sizes)
                assert ss.substitute(analysis["y"], sizes).shape == y.shape


@pytest.mark.parametrize(
    ("shape", "nodes", "size"),
    [
        ("[n]", "y = Resize (x, , three)", 5592407),
        ("[n]", "y = Resize (x, , one)", 2**24 + 1),
        ("[1, 1, n]", "y = MaxPool <kernel_shape = [2], ceil_mode = 1> (x)", 2**24 + 5),
    ],
)
def test_a_size_that_float32_rounds_is_assumed_away(shape, nodes, size):
    model = parse(graph(shape, nodes, "uint8"))
    analysis = analyze(model)
    (y,) = session(model).run(None, {"x": np.zeros([1] * shape.count(",") + [size], "uint8")})
    assert ss.substitute(analysis["y"], {"n": size}).shape != y.shape
    assert broken(analysis.assumptions, {"n": size})
    assert not broken(analysis.assumptions, {"n": 5_000_000})


def loop(output, nodes, runs="k"):
    return f"""(float[n] x, float[n, 3] v, float[2] u, int64 k) => (float[?, ?] y)
        <float[2, 2] w = {{1, 1, 1, 1}}> {{
        y = Loop ({runs}, "") <body = b (int64 i, bool c) => (bool d, {output} o) {{
            d = Identity (c) {nodes} }}> }}"""


@pytest.mark.parametrize(
    ("output", "nodes", "is_known"),
    [
        ("float[?]", "o = Neg (x)", True),
        ("float[?]", "o = Neg (u)", True),
        ("", "o = Neg (u)", True),
        ("float[2]", "p = MatMul (x, w) o = Neg (x)", True),
        ("float[?]", "p = MatMul (x, w) o = Neg (x)", False),
        ("float[?]", "s = Shape (u) t = Abs (s) o = ConstantOfShape (t)", False),
    ],
)
def test_a_scan_output_after_zero_trips(output, nodes, is_known):
    text = loop(output, nodes)
    for trips in (0, 2):
        analysis = check(text, sizes=(2, 3), feeds={"k": trips}, exact=False).analysis
    width = ss.substitute(analysis["y"].shape[1], {"n": 2})
    assert (len(ss.free_symbols(width) - ss.free_symbols(analysis["y"].shape[0])) == 0) == is_known


@pytest.mark.parametrize("rewrite", [infer_shapes, fuse])
def test_a_rewritten_loop_keeps_its_empty_result(rewrite):
    model = parse(loop("float[?]", "p = MatMul (x, w) o = Neg (x)"))
    inputs = make_inputs(model, {"n": 3}, {"k": 0})
    shapes = [session(m).run(["y"], inputs)[0].shape for m in (model, rewrite(model))]
    assert shapes == [(0, 0), (0, 0)]


def test_a_loop_that_never_runs():
    text = loop("float[?]", "o = Neg (x)", "z").replace("<float", "<int64 z = {0}, float")
    assert check(text).analysis["y"].shape == (0, 0)


def test_the_runtime_is_an_option_of_every_function_and_command(tmp_path, capsys):
    model = parse(graph("[1, 1, 2]", POOL.format("strides = [2]")))
    for function in (infer_shapes, fuse):
        outputs = [function(model, runtime=r).graph.output[0] for r in ("onnxruntime", "spec")]
        assert [y.type.tensor_type.shape.dim[2].dim_value for y in outputs] == [1, 0]
    with pytest.raises(ss.InputError, match="'onnxruntime' or 'spec', not 'tvm'"):
        analyze(model, runtime="tvm")
    save(model, path := str(tmp_path / "pool.onnx"))
    assert main(["infer", path, "--runtime", "spec"]) == 0
    assert "y  float32[1, 1, 0]" in capsys.readouterr().out


@pytest.mark.parametrize("end", [2**31 - 1, 2**63 - 1, 2**31, 1, -9])
def test_a_backward_slice_to_an_end_that_is_an_input(end):
    nodes = "y = Slice (x, back, e, zero, back)"
    model = parse(f"(float[n] x, int64[1] e) => (y) {CONSTANTS} {{ {nodes} }}")
    analysis = analyze(model, strict=True)
    size = inline_definitions(analysis, analysis["y"].shape[0])
    (y,) = session(model).run(None, make_inputs(model, {"n": 5}, {"e": [end]}))
    assert ss.evaluate(size, {"n": 5, "e[0]": end}) == len(y)


def test_a_region_of_interest_changes_no_size():
    text = """(float[n] x) => (y) <float[2] roi = {0.25, 0.75}, float[1] two = {2}> {
        y = Resize <coordinate_transformation_mode = "tf_crop_and_resize"> (x, roi, two) }"""
    assert str(check(text, sizes=(2, 10)).analysis["y"]) == "float32[2*n]"


def test_a_loop_without_a_condition_heeds_its_bodys():
    text = """(float[n] x) => (y) <int64 most = {9}, int64 two = {2}> {
        y = Loop (most, "") <body = b (int64 i, bool c) => (bool d, float[?] o) {
            d = Less (i, two) o = Neg (x) }> }"""
    assert str(check(text).analysis["y"]) == "float32[3, n]"
    assert analyze(parse(text), runtime="spec")["y"].shape[0] != 3


def test_sizes_outside_a_chosen_assumption_are_not_said_to_fail():
    analysis = analyze(parse(graph("[h]", "y = Resize (x, , three)")))
    with pytest.raises(ss.ShapeError, match=r"that the analysis covers are h = 5592405$"):
        analysis.dump(at={"h": 5592407})
