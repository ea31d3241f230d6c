"""Loading the files that `--rules` names."""

from __future__ import annotations

import os
from collections.abc import Sequence

from shapesym.engine import Registry
from shapesym.errors import InputError


def load_rules(paths: Sequence[str]) -> Registry | None:
    """Every Registry that the files define. Of two rules for one operator, the later wins."""
    found = [registry for path in paths for registry in _registries_in(path)]
    return Registry(*reversed(found)) if found else None


def _registries_in(path: str) -> list[Registry]:
    import runpy

    if not os.path.isfile(path):
        raise InputError(f"cannot read the rules in {path}: there is no such file")
    try:
        namespace = runpy.run_path(path, run_name="shapesym_rules")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the rules in {_failure(path, error)}") from None
    found = [item for item in namespace.values() if isinstance(item, Registry)]
    if not found:
        raise InputError(f"{path} has no rules: it needs a line `rules = shapesym.Registry()`")
    return found


def _failure(path: str, error: BaseException) -> str:
    from traceback import extract_tb

    if isinstance(error, SyntaxError) and error.filename == path:
        return f"{path}, line {error.lineno}: SyntaxError: {error.msg}"
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename == path]
    line = f", line {frames[-1].lineno}" if frames else ""
    return f"{path}{line}: {type(error).__name__}: {error}"
