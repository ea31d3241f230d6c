"""Sizes that a graph computes from other sizes, held against onnxruntime."""

import pytest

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


@pytest.mark.parametrize("limit", [10**9, 2**31 - 1])
def test_a_huge_bound_is_not_assumed_away(limit):
    constants = integers(zero=[0], back=[-1], high=[limit], low=[-limit])
    analysis = check(
        f"""(float[n] x) => (y) <{constants}> {{
            whole = Slice (x, low, high) y = Slice (whole, back, low, zero, back)
        }}"""
    ).analysis
    assert not analysis.assumptions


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
