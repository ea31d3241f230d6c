"""Telling the user what went wrong in an analysis."""

from __future__ import annotations

from shapesym.analysis import Analysis
from shapesym.cli.console import Console, Status

_MAX_TRAILS = 10  # further errors get a line each


def show_diagnostics(analysis: Analysis, console: Console) -> Status:
    """Write the warnings and the errors, and return the status that they call for."""
    for warning in analysis.warnings:
        console.warn(warning)
    for error in analysis.errors[:_MAX_TRAILS]:
        console.err.write(analysis.explain(error, colour=console.err.colour) + "\n")
    for error in analysis.errors[_MAX_TRAILS:]:
        console.error(str(error))
    return Status.NO if analysis.errors else Status.OK
