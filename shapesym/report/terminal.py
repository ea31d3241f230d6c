"""Text for a terminal: colours, and lines in aligned columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import zip_longest
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from shapesym.text import printable

INDENT = "  "
_NARROW, _WIDE = 48, 96


class Ink(Enum):
    """A way to mark text on a terminal. The values are SGR codes."""

    PLAIN = ""
    HEADING = "1"
    FAINT = "2"
    ERROR = "1;31"
    WARNING = "33"
    VALUE = "36"

    def paint(self, text: str, colour: bool) -> str:
        return f"\x1b[{self.value}m{text}\x1b[0m" if colour and text and self.value else text


class Line(NamedTuple):
    """Cells that share their columns with those of other lines. A lone cell takes no part."""

    depth: int
    cells: Sequence[str]
    inks: Sequence[Ink] = (Ink.PLAIN,)  # the last one goes for all further cells


def heading(text: str, depth: int = 0) -> Line:
    return Line(depth, [text], [Ink.HEADING])


def section(title: str, lines: Sequence[Line]) -> list[Line]:
    """Lines under a heading, or nothing if there are none."""
    return [heading(title), *lines] if lines else []


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def aligned(lines: Iterable[Line], colour: bool, gap: int = 2) -> list[str]:
    """The text of each line, in which no name can act on a terminal."""
    rows = [(_cells(line), line.inks) for line in lines]
    columns = zip_longest(*(cells[:-1] for cells, _ in rows), fillvalue="")
    widths = [_column_width([_width(cell) for cell in column if cell]) for column in columns]
    return [_joined(cells, inks, widths, colour, gap) for cells, inks in rows]


def _column_width(widths: list[int]) -> int:
    """Room for most cells. The few that are wider push their own neighbours along."""
    widths = sorted(width for width in widths if width <= _WIDE)
    usual = max(_NARROW, widths[len(widths) * 9 // 10]) if widths else 0
    return max((width for width in widths if width <= usual), default=0)


def _cells(line: Line) -> list[str]:
    first, *others = map(printable, line.cells)
    while others and not others[-1].strip():
        others.pop()
    return [INDENT * line.depth + first, *others]


def _joined(
    cells: list[str], inks: Sequence[Ink], widths: list[int], colour: bool, gap: int
) -> str:
    text, overhang = "", 0
    for index, cell in enumerate(cells):
        text += inks[min(index, len(inks) - 1)].paint(cell, colour)
        if index + 1 < len(cells):
            room = widths[index] - _width(cell) - overhang
            text += " " * (max(room, 0) + gap)
            overhang = max(-room, 0)
    return text


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in text if not combining(c))
