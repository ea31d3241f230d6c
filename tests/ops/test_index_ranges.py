"""Indices are made from `arange(n)` and gathered from `y[m]`, as onnxruntime does it."""

import random
import re

import pytest

from tests.support.runtime import check

CONSTANTS = """<int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 three = {3},
    int64[1] at0 = {0}, int64[1] at1 = {1}, int64[1] at2 = {2}, int64[1] back = {-1},
    int64[1] first = {-1000}, int64[1] last = {1000}, int64[2] pads = {1, 2},
    int64[1, 2] offsets = {0, 1}, int64[2] pair = {4, -3}>"""

# Each makes the indices `k` of the indices `r`.
STEPS = [
    "k = Slice (r, at0, back)",
    "k = Slice (r, at1, last, at0, at2)",
    "k = Slice (r, back, first, at0, back)",
    "k = Concat <axis = 0> (r, pair)",
    "t = Add (r, n) k = Concat <axis = 0> (t, r)",
    "t = Pad (r, pads, two) k = Identity (t)",
    "k = Add (r, r)",
    "k = Sub (three, r)",
    "k = Mul (r, two)",
    "k = Div (r, two)",
    "k = Mod (r, three)",
    "k = Mod <fmod = 1> (r, three)",
    "k = Clip (r, one, three)",
    "k = Min (r, m)",
    "t = Less (r, three) k = Where (t, r, zero)",
    "t = GreaterOrEqual (r, m) u = Sub (r, m) k = Where (t, u, r)",
    "t = Greater (two, r) u = Not (t) k = Where (u, n, r)",
    "t = LessOrEqual (r, one) k = Where (t, three, one)",
    "t = Less (n, three) u = Add (r, two) k = Where (t, r, u)",
    "t = Cast <to = 6> (r) u = Add (t, t) k = Cast <to = 7> (t)",
]
LAST_STEPS = [
    "k, t = Split <num_outputs = 2> (r)",
    "t, k = Split <num_outputs = 2> (r)",
    "t = Unsqueeze (r, at1) k = Add (t, offsets)",
]


def gathered(steps):
    nodes = "n = Size (x) m = Size (y) r0 = Range (zero, n, one)"
    for i, step in enumerate(steps):
        step = re.sub(r"\b([rtu])\b", rf"\g<1>{i}", step)
        nodes += " " + re.sub(r"\bk\b", f"r{i + 1}", step)
    nodes += f" out = Gather (y, r{len(steps)})"
    return f"(float[n] x, float[m] y) => (out) {CONSTANTS} {{ {nodes} }}"


SIZES = {"n": (0, 1, 2, 3, 4, 7), "m": (1, 2, 3, 4, 5, 6, 7, 14, 99)}


@pytest.mark.parametrize("step", STEPS + LAST_STEPS)
def test_the_requirements_rule_out_exactly_the_indices_that_are_out_of_range(step):
    check(gathered([step]), sizes=SIZES)


@pytest.mark.parametrize("seed", range(12))
def test_what_is_known_after_several_steps_is_true(seed):
    rng = random.Random(seed)
    steps = [*rng.choices(STEPS, k=2), rng.choice(STEPS + LAST_STEPS[2:])]
    check(gathered(steps), sizes=SIZES, refusals=False)


def test_a_comparison_of_positions_selects_a_known_number():
    nodes = "n = Size (x) m = Size (y) r = Range (one, n, two) t = Less (r, m) out = NonZero (t)"
    check(f"(float[n] x, float[m] y) => (out) {CONSTANTS} {{ {nodes} }}")
