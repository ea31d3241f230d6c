"""The rule of each operator, such as `aten.add`, or of one overload, such as `aten.max.dim`."""

from importlib import import_module
from pkgutil import iter_modules

from shapesym import Registry

# Each module of this package holds one family of operators, in its own `rules`.
RULES = Registry()
for _module in iter_modules(__path__):
    RULES.include(import_module(f"{__name__}.{_module.name}").rules)
