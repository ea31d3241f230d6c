"""Helpers for the strings that users give and are shown."""

from __future__ import annotations

import re
from collections.abc import Iterable


def printable(text: str) -> str:
    """One line of text, with an escape for each character that a terminal would act on or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """The end of a message about a misspelt name: `; did you mean 'height'?`, or nothing."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(choices), n=1, cutoff=0.5)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


def split_outside_brackets(text: str, separators: str = ",") -> list[str]:
    """The stripped parts of a string. Nothing is split in brackets or in backticks."""
    parts, depth = [""], 0
    for token in re.findall(r"`[^`]*`|.", text, re.DOTALL):
        depth += (token in "([") - (token in ")]")
        if token in separators and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]
