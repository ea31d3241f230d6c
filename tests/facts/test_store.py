import itertools
import random

import pytest

from shapesym import Facts, InputError, condition, dim, evaluate
from shapesym.facts import store
from shapesym.limits import QUICK
from tests.support.random_conditions import dim_text


@pytest.fixture
def proofs(monkeypatch):
    """The claims that reach the prover."""
    asked, entails = [], store.entails
    monkeypatch.setattr(store, "entails", lambda *call: asked.append(call[1]) or entails(*call))
    return asked


def test_a_proof_outlasts_later_facts_but_not_its_scope(proofs):
    facts, claim = Facts(["a <= b"]), "a <= c"
    with facts.scope("b <= c"):
        assert facts.proves(claim)
        facts.learn("d >= 3")
        proofs.clear()
        assert facts.proves(claim)
        assert not proofs
    assert not facts.proves(claim)


def test_intervals_do_not_stand_in_for_the_prover_on_a_sum_with_gaps():
    facts = Facts(["a <= 1", "b <= 1"], effort=QUICK)
    assert facts.decide("2*a + 3*b == 4") is False
    assert facts.decide("a + b == 2") is None


def test_bounds_near_a_sentinel_take_a_few_proofs(proofs):
    odd = "(n + 7) // 8 - 2*((n + 15) // 16)"
    end = dim(f"{odd} + 2147483647*(1 if {odd} == 0 else 0)")
    values = [evaluate(end, {"n": n}) for n in range(32)]
    facts = Facts(effort=QUICK)
    end = facts.simplify(end)
    proofs.clear()
    assert facts.bounds(end) == (min(values), max(values))
    assert len(proofs) < 10


def test_bounds_hold_at_every_size_and_are_mostly_reached():
    rng, reached, tried = random.Random(0), 0, 0
    given = ["a <= 4", "b <= a", "c <= 3", "-2 <= t[0] <= 2"]
    box = itertools.product(range(5), range(5), range(4), range(-2, 3))
    points = [dict(zip(("a", "b", "c", "t[0]"), point, strict=True)) for point in box]
    points = [point for point in points if evaluate(condition("b <= a"), point)]
    for _ in range(60):
        try:
            size = dim(dim_text(rng, 2, linear=True))
            values = [evaluate(size, point) for point in points]
        except (ArithmeticError, InputError):
            continue
        low, high = Facts(given).bounds(size)
        assert low <= min(values) <= max(values) <= high
        reached, tried = reached + ((low, high) == (min(values), max(values))), tried + 1
    assert reached >= 0.95 * tried > 30
