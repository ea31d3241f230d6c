"""Names that differ only by a number or a last word, written once with a shell's braces."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from shapesym.limits import MAX_FOLDED_CHOICES, MIN_FOLDED_ROWS

_VARIABLE = re.compile(r"([0-9]+|(?<=[._/:-])[A-Za-z]+$)")

_Pattern = tuple[tuple[str, ...], ...]  # the choices for each piece of a name


def folded(names: Sequence[str]) -> dict[str, list[str]]:
    """Patterns that stand for exactly these names, each with its own.

    >>> list(folded(["past.0.key", "past.0.value", "past.1.key", "past.1.value", "mask"]))
    ['past.{0..1}.{key,value}', 'mask']
    """
    position = {name: index for index, name in enumerate(names)}
    groups: dict[_Pattern, list[str]] = {
        tuple((piece,) for piece in _VARIABLE.split(name)): [name] for name in position
    }
    for index in range(1, max(map(len, groups), default=0), 2):  # the pieces that may vary
        groups = _merged(groups, index)
    found: dict[str, list[str]] = {}
    for pattern, members in groups.items():
        if len(members) >= MIN_FOLDED_ROWS:
            found["".join(map(_braces, pattern))] = sorted(members, key=position.__getitem__)
        else:
            found |= {name: [name] for name in members}
    return dict(sorted(found.items(), key=lambda item: position[item[1][0]]))


def _merged(groups: dict[_Pattern, list[str]], index: int) -> dict[_Pattern, list[str]]:
    """Join the patterns that differ only in one piece."""
    alike: dict[tuple[object, ...], list[_Pattern]] = {}
    for pattern in groups:
        is_number = pattern[index][0].isdecimal() if index < len(pattern) else None
        alike.setdefault((pattern[:index], is_number, pattern[index + 1 :]), []).append(pattern)
    found: dict[_Pattern, list[str]] = {}
    for patterns in alike.values():
        joined = patterns[0]
        if len(patterns) > 1:
            choices = tuple(choice for pattern in patterns for choice in pattern[index])
            joined = (*joined[:index], choices, *joined[index + 1 :])
        found[joined] = [name for pattern in patterns for name in groups[pattern]]
    return found


def _braces(choices: Sequence[str]) -> str:
    if len(choices) == 1:
        return choices[0]
    if all(re.fullmatch("0|[1-9][0-9]{0,17}", choice) for choice in choices):
        numbers = sorted(map(int, choices))
        step, *others = {after - before for before, after in pairwise(numbers)}
        if not others and (step == 1 or len(numbers) > 2):
            return f"{{{numbers[0]}..{numbers[-1]}{'' if step == 1 else f'..{step}'}}}"
    if len(choices) > MAX_FOLDED_CHOICES:
        return f"{{{choices[0]},{choices[1]} and {len(choices) - 2} more}}"
    return f"{{{','.join(choices)}}}"
