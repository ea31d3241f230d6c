"""The errors that shapesym raises on purpose."""

from __future__ import annotations

import importlib
import warnings
from types import ModuleType


class ShapeError(ValueError):
    """No sizes let an operation run.

    `clash` holds the dims that disagree, where there are such. The engine fills in `node`
    and `operands`.
    """

    def __init__(self, reason: str, clash: tuple[object, ...] = ()) -> None:
        super().__init__(reason)
        self.reason = reason
        self.clash = clash
        self.node: object = None
        self.operands: tuple[object, ...] = ()

    def __str__(self) -> str:
        if self.node is None:
            return self.reason
        operands = f" (operands: {', '.join(map(str, self.operands))})" if self.operands else ""
        return f"{self.node}: {self.reason}{operands}"


class InputError(ValueError):
    """A string, file, graph or argument is malformed."""


class LimitError(ValueError):
    """A formula or a graph is past one of the limits in docs/limits.md."""


class ShapeLimitError(LimitError):
    """A rank or a size is past its limit. No such graph can run, so this ends an analysis."""


class UndefinedError(ZeroDivisionError):
    """A formula divides by zero, or broadcasts sizes that do not fit.

    Unlike a plain ZeroDivisionError, which is a bug in a rule, it says that the node cannot run.
    """


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        raise MissingExtraError(
            f"this needs {error.name}, which is not installed: pip install 'shapesym[{extra}]'"
        ) from None


class SignWarning(UserWarning):
    """A name is read as a size, though the way it is used suggests that it may be negative."""


def warn_of_size(name: str, hint: str) -> None:
    message = f"`{name}` {hint}, but is read as a size, which is at least 0"
    cure = f"pass signed=[{name!r}] or --signed {name}, or write signed({name})"
    warnings.warn(f"{message}: {cure}", SignWarning, stacklevel=2)
