"""Where a command's text goes, and how it ends."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import TextIO

from shapesym.analysis import Analysis
from shapesym.report.terminal import Ink
from shapesym.text import printable

_MAX_TRAILS = 10  # further errors get a line each


class Status(IntEnum):
    """The exit statuses. From 128 on, they are those that a shell gives for a signal."""

    OK = 0
    NO = 1  # a graph can never run, a claim is false, a check found a difference
    WRONG_CALL = 2
    UNKNOWN = 3
    FAULT = 70  # in shapesym or in a rule
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class Stream:
    """An output that takes any text, whatever its encoding."""

    def __init__(self, file: TextIO | None) -> None:
        self._file = file  # None where the process started with it closed
        wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.colour = wanted and file is not None and file.isatty()

    def line(self, text: str = "", ink: Ink = Ink.PLAIN) -> None:
        """Write one line at once. Control characters in it, such as from a name, are escaped."""
        self.write(ink.paint(printable(text), self.colour) + "\n")

    def write(self, text: str) -> None:
        """Write text that is safe as it stands, such as a listing or generated code."""
        if self._file is not None:
            encoding = self._file.encoding or "utf-8"
            self._file.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self._file.flush()


class Console:
    """Results go to `out`; warnings and errors, a line each, go to `err`."""

    def __init__(self, out: TextIO | None, err: TextIO | None) -> None:
        self.out = Stream(out)
        self.err = Stream(err)

    def warn(self, message: str) -> None:
        self.err.line(f"warning: {message}", Ink.WARNING)

    @contextmanager
    def showing_warnings(self) -> Iterator[None]:
        """Write each of Python's warnings once, as a line of our own."""
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                yield
            finally:
                for message in dict.fromkeys(str(each.message) for each in caught or ()):
                    self.warn(message)

    def error(self, message: str) -> None:
        self.err.line(f"error: {message}", Ink.ERROR)


def show_diagnostics(analysis: Analysis, console: Console) -> Status:
    """Write the warnings and the errors, and return the status that they call for."""
    for warning in analysis.warnings:
        console.warn(warning)
    explained: set[str] = set()  # each layer of a model repeats a clash
    for error in analysis.errors:
        if error.reason in explained or len(explained) == _MAX_TRAILS:
            console.error(str(error))
        else:
            explained.add(error.reason)
            console.err.write(analysis.explain(error, colour=console.err.colour) + "\n")
    return Status.NO if analysis.errors else Status.OK
