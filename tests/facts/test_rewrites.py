"""Each listed identity is true, says z3, and is what its function does."""

import ast
import inspect
import re
from itertools import product

import pytest
import z3

from shapesym.dims import normal_form
from shapesym.dims.parsing import formula
from shapesym.facts.rewrites import REWRITES
from shapesym.facts.simplifier import Simplifier
from shapesym.facts.store import Store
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
