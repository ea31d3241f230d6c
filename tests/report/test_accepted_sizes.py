"""The plain terms for a size, read as Python and held against enumeration."""

import re

import pytest

from shapesym import condition, symbol
from shapesym.report.accepted_sizes import accepted_sizes

CASES = {
    "h >= 1; h <= 64": "1 <= h <= 64",
    "h >= 1; (h + 7) % 8 >= 6": "h >= 7 and h % 8 in {0, 7}",
    "h >= 1; h <= 4 or (h + 3) // 4 == 8*((h + 31) // 32)": (
        "h >= 1 and (h <= 4 or h % 32 in {0, 29, 30, 31})"
    ),
    "h >= 20; h <= 1000; (h - 1) % 16 == 0": "33 <= h <= 993 and h % 16 == 1",
    "h // 2 == 2*(h // 4); h % 3 == 0": "h % 12 in {0, 9}",
    "h % 5 != 2": "h % 5 != 2",
    "h // 8 == 3": "24 <= h <= 31",
    "h // 16 == 2*(h // 32); h >= 3": "h >= 3 and h % 32 in {0..15}",
    "h >= 6; h <= 7; h % 2 == 0": "h == 6",
}


def described(text):
    return accepted_sizes(symbol("h"), [condition(part) for part in text.split(";")])


@pytest.mark.parametrize(("conditions", "text"), CASES.items())
def test_the_text_and_the_safe_choice_are_right(conditions, text):
    found = described(conditions)
    assert found.text("h") == text
    python = re.sub(r"(\d+)\.\.(\d+)", r"*range(\1, \2 + 1)", text)
    accepted = {h for h in range(1200) if eval(f"({conditions.replace(';', ') and (')})")}
    assert {h for h in range(1200) if eval(python)} == accepted
    if choice := found.safe_choice():
        pattern = r"any multiple of (\d+)(?:, plus (\d+),?)?(?: from (\d+))?(?: up to (\d+))?"
        step, offset, first, last = re.fullmatch(pattern, choice).groups()
        assert int(first or offset or 0) % int(step) == int(offset or 0)
        assert accepted >= set(range(int(first or offset or 0), int(last or 1199) + 1, int(step)))


@pytest.mark.parametrize(
    "conditions", ["h % 2 == 0; h != 5000", "h <= 4 or h >= 900; h >= 1", "h != 3; h >= 1"]
)
def test_what_has_no_such_description_gets_none(conditions):
    assert described(conditions) is None
