import random
import re

from shapesym import Facts, InputError, ShapeError, condition, dim, eq, symbol
from shapesym.facts.reuse import Answers
from shapesym.limits import QUICK
from tests.support.random_conditions import condition_text, dim_text
from tests.support.z3_oracle import z3_entails


def test_an_answer_is_reused_only_under_facts_of_the_same_form():
    answers, asked = Answers({symbol("fresh")}, dict.__setitem__), []

    def answer(formula):
        asked.append(str(formula))
        return formula + 1

    for fact in ["h >= 16", "w >= 16", "fresh >= 16", "d >= 16", "d <= other", "e >= 8"]:
        answers.note(condition(fact))
    for name in ["h", "w", "fresh", "d", "e", "h"]:
        assert answers.get("question", dim(f"{name} // 8"), answer) == dim(f"{name} // 8 + 1")
    assert asked == ["h // 8", "fresh // 8", "d // 8", "e // 8"]


def test_a_verdict_and_a_dim_are_kept_apart():
    answers = Answers((), dict.__setitem__)
    for name in "hw":
        assert answers.get("verdict", dim(f"{name} // 8"), lambda _: True) is True
        assert type(answers.get("dim", dim(f"{name} // 8"), lambda _: 1)) is int


def test_what_a_scope_assumed_is_not_reused_outside_it():
    facts = Facts(effort=QUICK)
    clamped = "2*max({} // 8 - 1, 1) // 3"
    with facts.scope():
        facts.assume("h >= 16")
        assert facts.simplify(clamped.format("h")) == dim("2*(h // 8 - 1) // 3")
    for name in "hw":
        assert facts.simplify(clamped.format(name)) == dim(clamped.format(name))


def test_sizes_that_are_linked_to_many_others_are_not_taken_for_free_ones():
    facts = Facts([f"s{i} <= s{i + 1}" for i in range(8)], effort=QUICK)
    claim = "max({} // 2, 3) <= max({} // 2, 3)"
    assert facts.proves(claim.format("s0", "s1"))
    assert facts.proves(condition(claim.format("s2", "s3")))
    assert not facts.proves(condition(claim.format("t2", "t3")))


def test_layers_that_are_nearly_alike_get_answers_that_z3_confirms():
    rng, confirmed = random.Random(0), 0
    for _ in range(80):
        shared, question = condition_text(rng, 1, True), dim_text(rng, 3, True)
        layers = [[shared], [shared], [shared, condition_text(rng, 1, True)], []]
        facts = Facts(effort=QUICK)
        try:
            for layer, texts in enumerate(layers):
                own = [re.sub(r"\b([abct])\b", rf"\g<1>{layer}", t) for t in (question, *texts)]
                asked, premises = dim(own[0]), tuple(map(condition, own[1:]))
                for premise in premises:
                    facts.assume(premise)
                found = facts.simplify(asked)
                verdict = z3_entails(premises, eq(found, asked))
                assert verdict is not False, own
                confirmed += bool(verdict) and found != asked
        except (InputError, ShapeError):  # the premises contradict each other, say
            continue
    assert confirmed > 30
