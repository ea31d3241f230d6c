import os
import subprocess
import sys
from pathlib import Path

import pytest

import shapesym as ss
from shapesym.dims import FALSE, condition
from shapesym.facts.prover import entails, find_sizes
from shapesym.limits import QUICK, THOROUGH


def parse(*texts):
    return tuple(map(condition, texts))


def follows(claim, *premises, effort=QUICK):
    return entails(parse(*premises), condition(claim), effort)


@pytest.mark.parametrize(
    ("claim", "premises"),
    [
        ("broadcast(a, b) == a", ["a >= 2"]),
        ("b >= 1", ["a % b == 0"]),
        ("a // b * b <= a", []),
        ("a == b or a == 1 or b == 1", ["broadcast(a, b) >= 3"]),
        ("b >= 1", ["(a // b if c == 0 else a) >= 3", "c == 0"]),
    ],
)
def test_what_is_always_evaluated_has_a_value(claim, premises):
    assert follows(claim, *premises)


@pytest.mark.parametrize(
    ("claim", "premises"),
    [
        ("b >= 1", ["b == 0 or a % b == 0"]),
        ("b >= 1", ["(a // b if b >= 1 else a) >= 3"]),
        ("a == b or a == 1 or b == 1", ["c == 0 or broadcast(a, b) == 2"]),
        ("a == b or a == 1 or b == 1", ["(broadcast(a, b) if c == 0 else 3) >= 3"]),
        ("b >= 1 and a // b * b <= a", []),
    ],
)
def test_what_is_guarded_need_not_have_a_value(claim, premises):
    assert not follows(claim, *premises, effort=THOROUGH)


def test_tensor_elements_have_either_sign():
    assert not follows("t[0] + a >= a", effort=THOROUGH)
    assert not follows("a % t[0] >= 0", effort=THOROUGH)
    assert follows("t[0] < a % t[0] <= 0", "t[0] < 0")
    assert follows("t[0] * t[0] >= t[0]")
    assert find_sizes(parse("t[0] * 3 + a == -7")) == {"a": 2, "t[0]": -3}


def test_a_contradiction_is_found_in_any_group():
    assert entails(parse("n >= 1", "a < b", "m % 2 == 1", "b < a"), FALSE)
    assert not entails(parse("n >= 1", "a < b", "m % 2 == 1"), FALSE)


def test_many_linked_premises_do_not_hide_a_quick_proof():
    others = [f"h == x{i} or h == 1 or x{i} == 1" for i in range(30)]
    assert follows("(h + 1) // 2 * 2 == h", *others, "h % 16 == 0")
    assert not follows("h % 32 == 0", *others, "h % 16 == 0")


def test_sizes_are_the_least_that_fit():
    assert find_sizes(parse("h % 16 == 3", "h >= 100", "w > h")) == {"h": 115, "w": 116}
    assert find_sizes(parse("a * b == 391", "2 <= a <= b")) == {"a": 17, "b": 23}
    assert find_sizes(parse("n % 4 == 1", "n % 2 == 0")) is None
    assert find_sizes(()) == {}


def test_factoring_settles_what_the_search_does_not():
    claim = "b * (h + 1) * (w + 1) * c // ((h + 1) * (w + 1) * 8) == b * c // 8"
    assert not follows(claim)
    assert follows(claim, effort=THOROUGH)


SCRIPT = """
import random, sys
from shapesym.dims import FALSE
from shapesym.limits import QUICK
from shapesym.facts.prover import entails, find_sizes
from tests.support.random_conditions import random_conditions

rng = random.Random(0)
problems = list(enumerate(random_conditions(rng, linear=False) for _ in range(24)))
random.Random(sys.argv[1]).shuffle(problems)
print(sorted((i, entails(p[1:], (*p, FALSE)[0]), find_sizes(p, QUICK)) for i, p in problems))
assert "sympy" not in sys.modules
"""


def test_answers_depend_on_neither_hashes_nor_earlier_questions():
    def answers(seed):
        return subprocess.check_output(
            [sys.executable, "-c", SCRIPT, seed],
            cwd=Path(__file__).parents[3],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )

    assert answers("1") == answers("2")


def test_sizes_near_a_point():
    h, w = ss.symbols("h w")
    assert find_sizes((ss.condition("h % 8 == 0"),), near={h: 13, w: 5}) == {"h": 16, "w": 5}
    assert find_sizes((ss.condition("h + w <= 7"),), near={h: 4, w: 9})["h"] == 4
    assert find_sizes((ss.condition("h < w and w < h"),), near={h: 4}) is None
