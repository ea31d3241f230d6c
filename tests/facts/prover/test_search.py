import random
from collections import Counter

import pytest

from shapesym.dims import FALSE
from shapesym.errors import LimitError
from shapesym.facts.prover.budget import Budget
from shapesym.facts.prover.search import satisfy
from shapesym.limits import QUICK, THOROUGH
from tests.support.random_conditions import all_true, enumerate_sizes, random_conditions
from tests.support.z3_oracle import z3_entails


def check_solution(conditions, sizes):
    assert all_true(conditions, sizes)
    assert all(sizes[s.name] >= 0 for c in conditions for s in c.symbols if s.is_size)


def test_decides_every_linear_problem_as_z3_does():
    rng, verdicts = random.Random(0), Counter()
    for _ in range(160):
        conditions = random_conditions(rng, linear=True)
        sizes = satisfy(conditions, Budget(THOROUGH))
        verdicts[sizes is None] += 1
        if sizes is None:
            assert z3_entails(conditions, FALSE), conditions
        else:
            check_solution(conditions, sizes)
    assert min(verdicts[True], verdicts[False]) > 30


@pytest.mark.parametrize("rename", [True, False])
def test_agrees_with_enumeration_on_products(rename):
    rng, verdicts = random.Random(rename), Counter()
    for _ in range(120):
        conditions = random_conditions(rng, linear=False)
        try:
            sizes = satisfy(conditions, Budget(QUICK), rename=rename)
        except LimitError:
            continue
        verdicts[sizes is None] += 1
        if sizes is None:
            assert enumerate_sizes(conditions) is None, conditions
        else:
            check_solution(conditions, sizes)
    assert min(verdicts[True], verdicts[False]) > 20
