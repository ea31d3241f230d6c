import numpy as np
import onnx
import pytest

import shapesym as ss
from shapesym.onnx import fuse
from shapesym.onnx.fusing.rewriting import shape_nodes
from tests.support.fusing import fused, operators, runner, wasteful
from tests.support.runtime import parse


def reshaping(pieces, attributes=""):
    return f"""(float[a, b, 6] x) => (y)
    <int64[1] two = {{2}}, int64[1] three = {{3}}, int64[1] rest = {{-1}}> {{
        a = Shape <end = 1> (x)
        b = Shape <start = 1, end = 2> (x)
        ab = Mul (a, b)
        b3 = Mul (b, three)
        target = Concat <axis = 0> ({pieces})
        y = Reshape {attributes} (x, target)
    }}"""


@pytest.mark.parametrize(
    ("pieces", "attributes", "target"),
    [
        ("a, b, two, three", "", [0, 0, 2, 3]),
        ("a, b, two, three", "<allowzero = 1>", [0, 0, 2, 3]),
        ("ab, two, three", "<allowzero = 1>", [-1, 2, 3]),
        ("a, rest", "", [0, -1]),
        ("a, b3, two", "<allowzero = 1>", None),  # at a = 0, a -1 would say nothing
        ("b, a, rest", "", None),
    ],
)
def test_reshape_targets_are_constant_where_that_is_the_same(pieces, attributes, target):
    model = fused(reshaping(pieces, attributes))
    constants = {t.name: onnx.numpy_helper.to_array(t).tolist() for t in model.graph.initializer}
    assert constants.get(model.graph.node[-1].input[1]) == target
    assert target is None or (len(model.graph.node), len(constants)) == (1, 1)


def test_an_expand_keeps_sizes_with_ones():
    model = fused(
        """(float[n, 1] x) => (y) <int64[1] four = {4}> {
            n = Shape <end = 1> (x)
            target = Concat <axis = 0> (four, n, four)
            y = Expand (x, target)
        }"""
    )
    assert operators(model) == {"Expand": 1}


def test_ir_version_3_gets_constant_nodes():
    model = parse(
        """(float[n, 6] x, int64[1] one) => (y) <int64[1] one = {1}> {
            sizes = Shape (x)
            n = Slice <starts = [0], ends = [1]> (sizes)
            longer = Add (n, one)
            y = ConstantOfShape (longer)
        }""",
        9,
    )
    model.ir_version = 3
    assert "Slice" not in operators(fused(model))


BRANCHING = """(float[n, m] x) => (y) <int64 zero = {0}, int64 limit = {LIMIT}> {
    sizes = Shape (x)
    n = Gather (sizes, zero)
    test = GreaterOrEqual (n, limit)
    y = If (test) <
        then_branch = a () => (float[?, ?] out) <float half = {0.5}> { [same] out = Mul (x, half) },
        else_branch = b () => (float[?, ?] out) { [same] out = Tile (x, sizes) }
    >
    unused = If (test) <
        then_branch = c () => (float[?, ?] out) { [same] out = Neg (x) },
        else_branch = d () => (float[?, ?] out) { [same] out = Abs (x) }
    >
}"""


def test_decided_branches_are_inlined():
    assert operators(fused(BRANCHING.replace("LIMIT", "0"))) == {"Mul": 1}
    undecided = BRANCHING.replace("LIMIT", "3")
    assert operators(fused(undecided))["If"] == 1
    assert operators(fused(undecided, assume=["n <= 2"])) == {"Shape": 1, "Tile": 1}


def test_names_of_inlined_branches_do_not_clash():
    branch = """() => (float[?] out, float[?] twin) {
        [same] t = OP (x)
        out = Neg (t)
        twin = Identity (t)
    }"""
    each = f"If (yes) <then_branch = a {branch}, else_branch = b {branch}>"
    body = f"p, q = {each.replace('OP', 'Abs')} r, s = {each.replace('OP', 'Relu')}"
    model = fused(f"(float[n] x) => (p, q, r, s) <bool yes = {{1}}> {{ {body} }}")
    assert "If" not in operators(model)


def test_a_division_does_not_leave_its_guard_unguarded():
    fused(
        """(float[n] x) => (y) <int64 zero = {0}, int64 twelve = {12}> {
            n = Size (x)
            test = Greater (n, zero)
            y = If (test) <
                then_branch = a () => (int64 out) { out = Div (twelve, n) },
                else_branch = b () => (int64 out) { out = Identity (twelve) }
            >
        }"""
    )


def test_loops_hoist_only_what_is_the_same_on_every_trip():
    model = wasteful(
        """(float[n] x) => (grown, lengths, fixed) <int64 trips = {3}, bool yes = {1}> {
            outer = Shape (x)
            grown, lengths, fixed = Loop (trips, yes, x) <
                body = b (int64 i, bool go, float[?] so_far)
                => (bool on, float[?] next, int64[1] length, int64[1] same) {
                    on = Identity (go)
                    next = Concat <axis = 0> (so_far, x)
                    length = Shape (next)
                    same = Add (outer, outer)
                }
            >
        }"""
    )
    assert [node.op_type for node in fused(model).graph.node] == ["Shape", "Mul", "Loop"]


def test_a_chain_that_is_shorter_than_its_formula_stays_and_is_used_again():
    model = fused("""(float[n, m] x) => (y, z) <int64[1] two = {2}, int64[1] axis = {0}> {
        both = Concat <axis = 0> (x, x, x)
        odd = Slice (both, two, two, axis) padded = Concat <axis = 0> (both, odd, x)
        sizes = Shape (padded) y = ConstantOfShape (sizes)
        negated = Neg (padded) again = Shape (negated) z = ConstantOfShape (again) }""")
    assert len(shape_nodes(model.graph)) == 1
    assert "Neg" not in operators(model)


def test_a_length_that_is_read_from_a_sequence_adds_no_shape_node():
    model = fused("""(float[n, m] x) => (y, count) <int64 zero = {0}> {
        sizes = Shape (x) n = Gather (sizes, zero) y = Range (zero, n, n)
        rows = SplitToSequence (x) count = SequenceLength (rows) }""")
    assert len(shape_nodes(model.graph)) == 2


def test_functions_are_fused_at_each_call():
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 22, "local": 1]>
        g (float[n, 2] a, float[3, m] b) => (float[?] p, float[?] q) {
            p = local.Flat (a)
            q = local.Flat (b)
        }
        <domain: "local", opset_import: ["": 22]>
        Flat (x) => (y) {
            sizes = Shape (x)
            count = ReduceProd (sizes)
            y = Reshape <allowzero = 1> (x, count)
        }"""
    )
    assert operators(fused(model)) == {"Reshape": 2}


def test_unsorted_nodes_taken_names_and_stale_shapes():
    fused(
        """(float[n] x) => (y) <float[7] "shapesym/Shape_0", int64[1] one = {1}> {
            y = ConstantOfShape (longer)
            longer = Add (sizes, one)
            sizes = Shape ("shapesym/Shape_0")
            "shapesym/Shape_0" = Relu (x)
        }"""
    )


def test_the_declared_shape_of_an_unknown_operator_decides_nothing():
    text = """(float[n] x) => (int64[1] y) <float[7] mystery> {
        mystery = custom.Op (x)
        y = Shape (mystery)
    }"""
    result = fuse(parse(text, domains={"custom": 1}))
    assert operators(result) == {"Op": 1, "Shape": 1}
    declared = {info.name: info.type.tensor_type.elem_type for info in result.graph.value_info}
    assert declared["mystery"] == onnx.TensorProto.FLOAT


def test_an_initializer_that_callers_may_replace_is_folded_only_when_frozen():
    model = parse(
        """(int64[1] size) => (float[?] y) <int64[1] size = {2}> {
            doubled = Add (size, size)
            y = ConstantOfShape (doubled)
        }"""
    )
    assert runner(fuse(model))({"size": np.array([5])})[0].shape == (10,)
    frozen = fuse(model, freeze_initializers=True)
    assert not frozen.graph.input
    assert runner(frozen)({})[0].shape == (4,)


def test_a_model_that_never_runs_is_refused():
    with pytest.raises(ss.ShapeError, match="cannot broadcast"):
        fuse(parse("(float[2] a, float[3] b) => (y) { y = Add (a, b) }"))


def test_a_subgraph_that_is_not_analysed_still_gets_what_it_captures():
    text = """(float[n] x) => (int64[1] y) {
        sizes = Shape (x)
        again = Identity (sizes)
        y = custom.Run <body = b () => (int64[1] out) { out = Neg (again) }> ()
    }"""
    shape, run = fuse(parse(text, domains={"custom": 1})).graph.node
    assert run.attribute[0].g.node[0].input == shape.output


def test_no_quotient_of_one_is_left_for_onnxruntime_to_rewrite():
    graph = """(float[n] x) => (int64[1] y) <int64[1] one = {1}> {
        s = Shape (x) t = Add (s, one) y = Mod <fmod = 1> (t, s) }"""
    fused(graph, sizes=(1, 2, 5), optimised=True)


def test_a_target_with_zero_and_minus_one_is_not_made_a_constant():
    fused(
        """(float[n] x) => (float[?, ?] y) <int64[1] last = {-1}> {
            s = Shape (x) none = Sub (s, s) empty = Slice (x, none, none)
            target = Concat <axis = 0> (none, last) y = Reshape <allowzero = 1> (empty, target) }"""
    )
