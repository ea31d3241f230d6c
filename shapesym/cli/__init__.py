"""The `shapesym` command: arguments in, text out."""

from shapesym.cli.program import main

__all__ = ["main"]
