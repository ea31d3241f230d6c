"""Each listed identity is true, says z3, and is what its function does."""

import ast
import inspect
import re
from contextlib import suppress
from itertools import product
from random import Random

import pytest
import z3

from shapesym.dims import normal_form
from shapesym.dims.parsing import formula
from shapesym.dims.traversal import subformulas
from shapesym.facts.rewrites import REWRITES, Use
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.store import Store
from tests.support.python_oracle import BOX, meeting, value
from tests.support.z3_oracle import denial_from_text, is_unsatisfiable

SIGNED = "x y z d e"
each_rewrite = pytest.mark.parametrize("rewrite", REWRITES, ids=lambda r: r.apply.__name__)


def with_numbers(text, numbers):
    return re.sub(r"\b[a-z]\b", lambda letter: f"({numbers.get(letter[0], letter[0])})", text)


def read(text):
    return formula(with_numbers(text, {"c": 3, "g": 4, "r": 2}), SIGNED)


def sides(identity):
    equation = ast.parse(identity, mode="eval").body
    return [read(ast.unparse(side)) for side in (equation.left, *equation.comparators)]


def z3_verdicts(identity, given):
    """Multipliers and divisors take each small value in turn, so that z3 can always decide."""
    letters = [letter for letter in "cdeg" if re.search(rf"\b{letter}\b", identity)]
    for values in product((-3, -1, 0, 1, 2, 6), repeat=len(letters)):
        claim, premise = (with_numbers(t, dict(zip(letters, values))) for t in (identity, given))  # noqa: B905
        assertions = denial_from_text(claim, [premise], signed=True)
        yield is_unsatisfiable([z3.simplify(assertion) for assertion in assertions])


@each_rewrite
def test_z3_proves_the_identity(rewrite):
    assert all(z3_verdicts(rewrite.identity, rewrite.given))


@pytest.mark.parametrize("comment", re.findall("# Identity: (.*)", inspect.getsource(normal_form)))
def test_an_identity_of_the_normal_form_is_true_and_applied(comment):
    identity, _, given = comment.partition(", if ")
    assert all(z3_verdicts(identity, given or "True"))
    left, right = sides(identity)
    assert left == right


def test_z3_sees_a_missing_side_condition():
    assert False in z3_verdicts("min(d*x, d*y) == d*min(x, y)", "True")


@each_rewrite
def test_the_function_turns_the_left_side_into_the_right(rewrite):
    left, right = sides(rewrite.identity)
    known = Store(fresh=())
    known.add(read(rewrite.given))
    simplify = Simplifier(known)
    simplify.start(thorough=True)
    assert left != right
    assert type(left) in rewrite.kinds
    results = list(rewrite.apply(left, simplify))
    # The right side is given at once, or one more step away for the rewrites that an analysis has.
    assert right in results or right in [simplify(result) for result in results if result != left]


def random_text(rng, depth, is_condition=False):
    """Few leaves and one favourite divisor, so that the rewrites find something to match."""
    if is_condition:
        if depth > 1 and rng.random() < 0.4:
            parts = [random_text(rng, depth - 1, True) for _ in range(2)]
            return f"({parts[0]} {rng.choice(('and', 'or'))} {parts[1]})"
        relation = rng.choice(("<", "<=", "==", "!="))
        return f"{random_text(rng, depth - 1)} {relation} {random_text(rng, depth - 1)}"
    if depth <= 0:
        return rng.choice(("n", "m", "t[0]", "t[0]", "1", "-3", "4"))
    a, b = random_text(rng, depth - 1), random_text(rng, depth - rng.choice((1, 1, 2)))
    d = rng.choice(("2", "4", "-2", "8", "m", "m", "t[0]", "(m*n)", "(m + 1)"))
    test = random_text(rng, 1, True)
    forms = (
        *(f"({a} + {b})", f"({a} - {b})", f"({a}*{d} + {b})", f"({a} // {d})", f"({a} % {d})"),
        *(f"min({a}, {b})", f"max({a}, {b})", f"({a} if {test} else {b})"),
        *(f"({a} // {d} if {test} else -({b} // {d}))", f"min({a}*{d}, {b}*{d})"),
    )
    return rng.choice(forms)


def check_random_formulas(rng, count):
    """Returns the rewrites that gave something."""
    applied = set()
    for _ in range(count):
        text = random_text(rng, rng.choice((1, 2, 2)), is_condition=False)
        if rng.random() < 0.3:
            text = random_text(rng, rng.choice((2, 3)), is_condition=True)
        given = formula(rng.choice(("True", "n < m", "n < 2", "n % 4 == 0", "0 <= t[0] < m")))
        known = Store(fresh=())
        known.add(given)
        simplify = Simplifier(known)
        points = rng.sample(meeting([given], BOX), 12)
        for part in subformulas(formula(text)):
            for rewrite in REWRITES:
                if type(part) in rewrite.kinds and rewrite.use is not Use.IF_PROVED:
                    simplify.start(thorough=True)
                    with suppress(ArithmeticError):
                        for option in rewrite.apply(part, simplify):
                            applied.add(rewrite)
                            for point in points:
                                values = {value(part, point), value(option, point)} - {None}
                                assert len(values) < 2, (rewrite.identity, part, given, point)
    return applied


def test_whatever_a_rewrite_gives_has_the_same_value():
    assert len(check_random_formulas(Random(0), 250)) > len(REWRITES) // 2
