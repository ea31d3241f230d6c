"""Sizes that a graph computes from other sizes, held against onnxruntime."""

import pytest

from shapesym import dim, eq, prove
from tests.support.runtime import broken, check

LENGTHS = (*range(24), 101, 4097, 65537)


def integers(**vectors):
    items = (f"int64[{len(v)}] {name} = {{{str(v)[1:-1]}}}" for name, v in vectors.items())
    return ", ".join(items)


@pytest.mark.parametrize(
    "steps",
    [
        "a = Sub (f, five) b = Div (a, three) c = Add (b, one) r = Ceil (c)",
        "a = Div (f, three) b = Sub (five, a) c = Add (one, b) r = Floor (c)",
        "a = Div (f, three) b = Max (a, one) r = Min (five, b)",
        "a = Div (f, three) r = Round (a)",
        "six = Add (five, one) a = Div (f, six) b = Sub (a, one) r = Round (b)",
        "a = Sub (f, five) b = Mod <fmod = 1> (a, three) r = Add (b, three)",
        "a = Mul (f, f) r = Sqrt (a)",
    ],
)
def test_float_arithmetic_that_rounding_cannot_upset(steps):
    check(
        f"""(float[n] x) => (y) <float one = {{1}}, float three = {{3}}, float five = {{5}}> {{
            s = Shape (x) f = Cast <to = 1> (s) {steps}
            k = Cast <to = 7> (r) size = Abs (k) y = ConstantOfShape (size)
        }}""",
        sizes=LENGTHS,
    )


def test_a_large_sum_swallows_the_fraction_of_a_quotient():
    check(
        """(float[n] x) => (y) <float three = {3}, float large = {8388608}> {
            s = Shape (x) f = Cast <to = 1> (s) a = Div (f, three) b = Add (a, large)
            c = Sub (b, large) r = Ceil (c) k = Cast <to = 7> (r) y = ConstantOfShape (k)
        }""",
        exact=False,
    )


@pytest.mark.parametrize(
    "steps",
    [
        "t = ScatterElements (s, last, seven)",
        "i = Unsqueeze (last, zero) t = ScatterND (s, i, seven)",
        "i = Unsqueeze (last, zero) t = GatherND (s, i)",
        "n = Gather (s, zero) i = Mod (n, three) t = Gather (s, i)",
        "t = BitwiseAnd (s, three)",
        "mask = Sub (three, seven) t = BitwiseAnd (mask, s)",
        """u = Cast <to = 13> (s) by = Cast <to = 13> (three)
        v = BitShift <direction = "RIGHT"> (u, by) t = Cast <to = 7> (v)""",
        "w = ConstantOfShape <value = int64[1] {2}> (s) n = ReduceSum (w) t = Reshape (n, last)",
    ],
)
def test_a_shape_that_is_edited_as_data(steps):
    constants = integers(zero=[0], last=[-1], three=[3], seven=[7])
    check(
        f"""(float[a, b, c] x) => (y) <{constants}> {{
            s = Shape (x) {steps} y = ConstantOfShape (t)
        }}""",
        sizes=(1, 2, 6, 9),
    )


def test_a_scatter_that_adds_does_not_replace():
    check(
        f"""(float[a, b] x) => (y) <{integers(one=[1])}> {{
            s = Shape (x) t = ScatterElements <reduction = "add"> (s, one, one)
            y = ConstantOfShape (t)
        }}""",
        exact=False,
    )


def test_counting_with_nonzero_gives_a_range():
    check(
        """(float[n] x, float[4] table) => (y) {
            s = Shape (x) ones = ConstantOfShape <value = int64[1] {1}> (s)
            i = NonZero (ones) y = Gather (table, i)
        }"""
    )


@pytest.mark.parametrize(
    "steps",
    [
        "k = Mod (n, three) t = Concat <axis = 0> (k, rest)",
        "k = Add (n, rest) t = Concat <axis = 0> (k, rest)",
        "large = Greater (n, three) k = Where (large, rest, n) t = Concat <axis = 0> (k, m)",
        "k = Sub (n, three) t = Concat <axis = 0> (k, m)",
        """large = Greater (n, three) a = Where (large, rest, m) b = Where (large, m, rest)
        t = Concat <axis = 0> (a, b)""",
    ],
)
def test_a_target_that_is_zero_or_minus_one_at_ordinary_sizes(steps):
    outcome = check(
        f"""(float[n, m] x) => (y) <{integers(three=[3], rest=[-1])}> {{
            n = Shape <end = 1> (x) m = Shape <start = 1> (x) {steps} y = Reshape (x, t)
        }}""",
        sizes=(1, 2, 3, 4, 6),
    )
    assert len(outcome.ran) + len(outcome.refused) == 25  # none is assumed away


@pytest.mark.parametrize("limit", [10**6, 2**24, 2**63 - 1])
def test_a_real_bound_is_not_assumed_away(limit):
    constants = integers(zero=[0], back=[-1], high=[limit], low=[-limit])
    analysis = check(
        f"""(float[n] x) => (y) <{constants}> {{
            whole = Slice (x, low, high) y = Slice (whole, back, low, zero, back)
        }}"""
    ).analysis
    assert not analysis.assumptions


@pytest.mark.parametrize("limit", [10**9, 2**31 - 1])
@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = Slice (x, zero, high)", "n"),
        ("y = Slice (x, low, high)", "n"),
        ("y = Slice (x, back, low, zero, back)", "n"),
        ("c = Concat <axis = 0> (x, x) y = Slice (c, zero, high)", "2*n"),
        ("e = Add (len, high) y = Slice (x, zero, e)", "n"),
        # tf2onnx's "an end of 0 means to the end", where the end is minus a computed crop
        (
            """odd = Mod (len, two) end = Neg (odd) open = Equal (end, zero)
            m = Cast <to = 7> (open) far = Mul (m, high) e = Add (end, far)
            y = Slice (x, zero, e)""",
            "2*(n // 2)",
        ),
    ],
)
def test_a_sentinel_means_to_the_end_under_one_assumption(nodes, shape, limit):
    constants = integers(zero=[0], two=[2], back=[-1], high=[limit], low=[-limit - 1])
    graph = f"(float[n, 4] x) => (y) <{constants}> {{ len = Shape <end = 1> (x) {nodes} }}"
    analysis = check(graph).analysis
    found, expected = analysis["y"].shape[0], dim(shape)
    assert prove(eq(found, expected)) and len(str(found)) <= len(str(expected))
    assert len(analysis.assumptions) <= 1
    assert not broken(analysis.assumptions, {"n": limit // 2})
    assert "Add (len," in nodes or broken(analysis.assumptions, {"n": limit + 2})


def test_a_sentinel_on_a_data_dependent_size_is_an_assumption_on_its_bound():
    constants = integers(zero=[0], one=[1], high=[2**31 - 1])
    nodes = "found = NonZero (x) y = Slice (found, zero, high, one)"
    analysis = check(f"(float[n] x) => (y) <{constants}> {{ {nodes} }}", exact=False).analysis
    assert analysis["y"].shape == analysis["found"].shape
    assert [str(a.condition) for a in analysis.assumptions] == ["n <= 2147483647"]


@pytest.mark.parametrize("divisor", ["f", "zero"])
def test_a_float_remainder_by_zero_is_not_a_number(divisor):
    analysis = check(
        f"""(float[n] x) => (y) <float zero = {{0}}, {integers(one=[1], two=[2])}> {{
            s = Shape (x) f = Cast <to = 1> (s) r = Mod <fmod = 1> (f, {divisor})
            even = Equal (r, zero) k = Where (even, one, two) y = ConstantOfShape (k)
        }}""",
        exact=divisor == "f",
    ).analysis
    assert analysis["y"].shape != (1,) or broken(analysis.assumptions, {"n": 0})


def test_an_empty_axis_has_no_greatest_element():
    outcome = check("(float[n, m] x) => (y) { y = ArgMax <axis = 1> (x) }")
    assert outcome.refused
    assert all(broken(outcome.analysis.requirements, at) for at in outcome.refused if at["n"])


@pytest.mark.parametrize(
    "steps",
    [
        "kept = Slice (cache, window, end) joined = Concat <axis = 0> (kept, x)",
        "joined = Concat <axis = 0> (cache, x, x)",
    ],
)
def test_a_cache_may_be_empty_however_it_grows(steps):
    outcome = check(
        f"""(float[past, 2] cache, float[seq, 2] x) => (y, joined)
        <{integers(window=[-3], end=[2**63 - 1], two=[2])}> {{
            n = Shape <end = 1> (cache) t = Concat <axis = 0> (two, n)
            y = Reshape (cache, t) {steps}
        }}""",
        sizes=(0, 1, 5),
    )
    assert not outcome.analysis.assumptions
