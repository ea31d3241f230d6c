"""Folded names, against their expansion."""

import itertools
import random
import re

import pytest

from shapesym.report.folding import folded


def expanded(pattern):
    def choices(piece):
        if not piece.startswith("{"):
            return [piece]
        if ".." not in piece:
            return piece[1:-1].split(",")
        first, last, *step = map(int, piece[1:-1].split(".."))
        return map(str, range(first, last + 1, *step))

    return map("".join, itertools.product(*map(choices, re.split(r"(\{.*?\})", pattern))))


@pytest.mark.parametrize("seed", range(20))
def test_a_pattern_stands_for_exactly_its_names(seed):
    pieces = ["a.", "b_"], ["0", "1", "2", "4", "07"], [".0.", ".1.", "."], ["key", "value", "3"]
    every = list(map("".join, itertools.product(*pieces)))
    names = random.Random(seed).sample(every, 10 + 4 * seed)
    found = folded(names)
    assert sorted(name for own in found.values() for name in own) == sorted(names)
    for pattern, own in found.items():
        assert sorted(expanded(pattern)) == sorted(own)


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        (["past_key", "past_value"], ["past_key", "past_value"]),
        (["input_ids", "position_ids", "type_ids"], ["input_ids", "position_ids", "type_ids"]),
        (["k", "k.4", "k.8", "k.12"], ["k", "k.{4..12..4}"]),
        ([f"cat_{n * n}" for n in range(40)], ["cat_{0,1 and 38 more}"]),
    ],
)
def test_what_is_folded(names, patterns):
    assert list(folded(names)) == patterns
