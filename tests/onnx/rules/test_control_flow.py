import numpy as np
import onnx
import pytest

import shapesym as ss
import shapesym.onnx
from tests.support.random_control_flow import check_program, random_program
from tests.support.runtime import check, parse, session

SPLITS = [
    ("(float[n, 2] x) => (a) { a, b, c = Split <num_outputs = 3> (x) }", 18),
    ("(float[n, 2] x) => (a) { a, b, c = Split (x) }", 13),
    ("(float[2, n] x) => (a) { a, b = Split <axis = -1, split = [2, 3]> (x) }", 11),
    ("(float[n] x) => (a) <int64[2] s = {0, 3}> { a, b = Split (x, s) }", 13),
    ("(float[n, m] x) => (a) { s = Shape (x) a, b = Split <num_outputs = 2> (s) }", 18),
]


@pytest.mark.parametrize(("text", "opset"), SPLITS)
def test_split(text, opset):
    check(text, opset, refusals="num_outputs" not in text)


def test_split_parts_past_the_end_are_empty_as_in_the_reference():
    analysis = shapesym.onnx.analyze(parse(SPLITS[0][0]), runtime="spec")
    assert [ss.substitute(analysis[name], {"n": 1}).shape[0] for name in "abc"] == [1, 0, 0]


@pytest.mark.parametrize(
    "nodes",
    [
        "s = SequenceConstruct (x, w, x) e = SequenceErase (s, zero) y = SequenceAt (e, zero)",
        "s = SequenceConstruct (x, x) e = SequenceInsert (s, w, last) y = SequenceAt (e, one)",
        "s = SequenceEmpty () e = SequenceInsert (s, w) y = ConcatFromSequence <axis = -1> (e)",
        "s = SequenceConstruct (x, x) y = ConcatFromSequence <axis = -1, new_axis = 1> (s)",
        "s = SequenceConstruct (x, w) k = Size (x) i = Sub (k, one) y = SequenceAt (s, i)",
        "s = SplitToSequence (x) y = SequenceAt (s, last) z = SequenceLength (s)",
        """s = SplitToSequence <keepdims = 0> (x)
        y = ConcatFromSequence <axis = 0, new_axis = 1> (s)""",
        """s = SplitToSequence (x, two) e = SequenceInsert (s, w)
        y = ConcatFromSequence <axis = 0> (e)""",
        "s = SplitToSequence (x, sizes) y = SequenceAt (s, last)",
        """s = SequenceConstruct (x, w)
        e = SequenceMap (s, w) <body = b (float[?] p, float[?] q) => (float[?] r) {
            r = Concat <axis = 0> (p, q) }> y = SequenceAt (e, zero)""",
        """s = SplitToSequence (x, two)
        e = SequenceMap (s) <body = b (float[?] p) => (float[?] r) { r = Relu (p) }>
        y = ConcatFromSequence <axis = 0> (e)""",
        """o = Optional (x) has = OptionalHasElement (o) y = If (has) <
            then_branch = t () => (float[?] a) { a = OptionalGetElement (o) },
            else_branch = e () => (float[?] b) { b = Identity (w) }>""",
    ],
)
def test_sequences_and_optionals(nodes):
    constants = "int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 last = {-1}"
    check(f"(float[n] x, float[m] w) => (y) <{constants}, int64[2] sizes = {{1, 2}}> {{ {nodes} }}")


def test_an_optional_that_may_be_empty():
    analysis = shapesym.onnx.analyze(
        parse("""(optional(float[n]) o) => (y) {
            has = OptionalHasElement (o) y = OptionalGetElement (o)
            none = Optional <type = float[2]> () lacks = OptionalHasElement (none)
            z = OptionalGetElement (none) }""")
    )
    assert analysis["has"].data is None
    assert analysis["lacks"] == ss.Tensor([], "bool", [False])
    assert analysis["y"] == ss.Tensor(["n"], "float32")
    assert ["empty" in str(error) for error in analysis.errors] == [True]


def test_scan():
    check(
        """(float[n, t] x, float[n] start) => (last) {
            last, all = Scan (start, x) <
                num_scan_inputs = 1, scan_input_axes = [-1], scan_output_axes = [1],
                body = b (float[?] sum, float[?] column) => (float[?] next, float[?] twice) {
                    next = Add (sum, column) twice = Concat <axis = 0> (next, next) }> }""",
        sizes=(1, 2, 5),
    )


def test_scan_with_a_batch_axis():
    check(
        """(float[b, t, 2] x, float[b, 2] start) => (last) {
            last, all = Scan ("", start, x) <num_scan_inputs = 1,
                body = b (float[2] sum, float[2] row) => (float[2] next, float[2] seen) {
                    next = Add (sum, row) seen = Identity (next) }> }""",
        opset=8,
        sizes=(1, 2, 5),
    )


@pytest.mark.parametrize("extra", [0, 1])
def test_chunks_add_up_to_the_axis_unless_they_overlap(extra):
    check(
        f"""(float[n] x) => (y) <int64[1] four = {{4}}, int64[1] width = {{{4 + extra}}},
            int64 three = {{3}}, int64 stride = {{4}}, bool yes = {{1}}> {{
            size = Size (x) up = Add (size, three) trips = Div (up, stride) none = SequenceEmpty ()
            all = Loop (trips, yes, none) <body = b (int64 i, bool going, seq(float[?]) old)
                => (bool again, seq(float[?]) new) {{
                again = Identity (going) start = Mul (i, four) end = Add (start, width)
                chunk = Slice (x, start, end) new = SequenceInsert (old, chunk) }}>
            y = ConcatFromSequence <axis = 0> (all) }}""",
        sizes=range(1, 14),
        exact=not extra,
    )


def stacking(trips, declared, value):
    return f"""(float[t] x, float[n] w, float[3] c) => (y) <int64 two = {{2}}, bool yes = {{1}}> {{
        size = Size (x) fewer = Sub (size, two)
        y = Loop ({trips}, yes) <body = b (int64 i, bool going) => (bool again, {declared} row) {{
            again = Identity (going) row = Identity ({value}) }}> }}"""


@pytest.mark.parametrize(
    ("trips", "declared", "value", "assumed"),
    [
        ("size", "float[3]", "c", []),
        ("size", "int64", "i", []),
        ("size", "float[?]", "w", ["t >= 1"]),
        ("fewer", "float[?]", "w", []),
    ],
)
def test_scan_outputs_without_trips(trips, declared, value, assumed):
    outcome = check(stacking(trips, declared, value))
    assert [str(found.condition) for found in outcome.analysis.assumptions] == assumed


def test_without_a_condition_the_bodys_may_be_heeded_or_not():
    outcome = check(
        """(float[t] x) => (y) <int64 one = {1}> { size = Size (x)
            y = Loop (size, "") <body = b (int64 i, bool going) => (bool again, int64 row) {
                again = Less (i, one) row = Identity (i) }> }""",
        exact=False,
    )
    assert outcome.analysis["y"].shape[0] in outcome.analysis.result.fresh_symbols


def test_subgraphs_are_annotated_and_still_run():
    model = shapesym.onnx.infer_shapes(
        parse("""(float[n, 2] x, float[t] steps) => (y) <bool yes = {1}> { size = Size (steps)
            y = Loop (size, yes, x) <body = b (int64 i, bool going, float[?, ?] seen) =>
                (bool again, float[?, ?] more) {
                again = Identity (going) flipped = Neg (x) more = Concat <axis = 0> (seen, flipped)
            }> }""")
    )
    (info,) = model.graph.node[1].attribute[0].g.value_info
    assert [d.dim_param or d.dim_value for d in info.type.tensor_type.shape.dim] == ["n", 2]
    onnx.checker.check_model(model)
    feeds = {"x": np.zeros((3, 2), "f"), "steps": np.zeros(4, "f")}
    assert session(model).run(["y"], feeds)[0].shape == (15, 2)


def test_random_programs():
    assert sum(check_program(random_program(seed)) for seed in range(25)) > 100
