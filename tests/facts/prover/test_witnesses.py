import random

from shapesym import condition
from shapesym.facts.prover.witnesses import Witnesses
from tests.support.random_conditions import random_conditions
from tests.support.z3_oracle import z3_entails


def refutes(witnesses, premises, claim):
    return witnesses.refute(premises, claim) or witnesses.move_to_refute(premises, claim)


def test_points_move_to_meet_new_premises():
    witnesses, premises = Witnesses(), (condition("n % 97 == 5"), condition("n >= 1000"))
    assert refutes(witnesses, premises, condition("n <= 5000"))
    assert not refutes(witnesses, premises, condition("n >= 1072"))


def test_no_claim_that_z3_proves_is_refuted_and_most_others_are():
    rng, witnesses, false, refuted = random.Random(0), Witnesses(), 0, 0
    for _ in range(150):
        *premises, claim = random_conditions(rng, linear=True)
        is_refuted = refutes(witnesses, tuple(premises), claim)
        if z3_entails(premises, claim):
            assert not is_refuted, (premises, claim)
        else:
            false, refuted = false + 1, refuted + is_refuted
    assert refuted > false / 2 > 30
