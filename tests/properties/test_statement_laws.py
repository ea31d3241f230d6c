"""What `Facts` lists and knows after any sequence of `assume`, `require` and `scope`."""

from contextlib import suppress

from hypothesis import given, strategies as st

import shapesym as ss
from shapesym import strategies
from shapesym.dims.traversal import is_total
from tests.support.python_oracle import BOX, SYMBOLS, around, meeting, value, values_of
from tests.support.z3_oracle import z3_entails

dim_texts = strategies.dim_texts(symbols=SYMBOLS, max_depth=2)
conditions = strategies.conditions(symbols=SYMBOLS, max_depth=1)


@st.composite
def histories(draw, linear=False):
    """Steps that all hold at one point, and the points near it."""
    drawn = draw(
        strategies.satisfiable_facts(
            symbols=SYMBOLS, min_conditions=1, max_conditions=4, max_size=16, linear=linear
        )
    )
    verbs = st.sampled_from(("require", "require", "assume"))
    steps = [
        (draw(verbs), condition, draw(st.lists(conditions, max_size=2)))
        for condition in drawn.conditions
    ]
    return steps, around(drawn.bindings)


def replay(steps, *, scopes=True):
    """Each step may first open a scope on one condition, and require others there."""
    facts = ss.Facts()
    for verb, condition, inside in steps:
        if scopes and inside:
            with suppress(ss.ShapeError), facts.scope(inside[0]):
                for needed in (*inside[1:], condition):
                    facts.require(needed)
        getattr(facts, verb)(condition)
    return facts


def listed(statements):
    return [statement.condition for statement in statements]


@given(histories(), dim_texts)
def test_what_is_listed_and_simplified_is_equivalent_to_what_was_stated(history, text):
    steps, points = history
    facts, stated = replay(steps), [condition for _, condition, _ in steps]
    shown = listed((*facts.assumptions, *facts.requirements))
    defined = [sizes for sizes in points if all(value(c, sizes) is not None for c in stated)]
    assert meeting(shown, defined) == meeting(stated, defined)
    for sizes, expected in values_of(text, meeting(stated, points)):
        assert value(facts.simplify(text), sizes) == expected


@given(histories(linear=True))
def test_no_requirement_follows_from_the_others(history):
    facts = replay(history[0], scopes=False)
    required, assumed = listed(facts.requirements), listed(facts.assumptions)
    for condition in required:
        others = [c for c in (*assumed, *required) if c is not condition and is_total(c)]
        assert z3_entails(others, condition) is not True


@given(histories(), conditions)
def test_a_scope_leaks_nothing(history, probe):
    def state(facts):
        symbols = [facts.simplify(symbol) for symbol in SYMBOLS]
        return facts.requirements, facts.assumptions, symbols, facts.decide(probe)

    assert state(replay(history[0])) == state(replay(history[0], scopes=False))


@given(st.lists(conditions, max_size=4))
def test_only_what_cannot_hold_is_refused(stated):
    facts = ss.Facts()
    for count, condition in enumerate(stated, 1):
        try:
            facts.require(condition)
        except ss.ShapeError:
            assert not meeting(stated[:count], BOX)
            return
