"""The colours of text on a terminal."""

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
