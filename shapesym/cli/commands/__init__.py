"""One module for each command, named like it.

A module's docstring is its help, and it defines `EXAMPLES` (command lines, one a line),
`add_arguments(parser)` and `run(arguments, console)`, which returns the exit status. All are
imported at every start, so a host is imported only inside `run`. With `TAKES_FORMULA = True`, an
argument such as `-n` is not an option.
"""

from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType


def find_commands() -> dict[str, ModuleType]:
    return {m.name: import_module(f"{__name__}.{m.name}") for m in iter_modules(__path__)}
