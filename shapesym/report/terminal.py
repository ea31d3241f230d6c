"""Text that is safe to show, whatever the names in it, and its colours."""

from __future__ import annotations

from enum import Enum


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


def printable(text: str) -> str:
    """One line of text, with an escape for each character that a terminal would act on or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
