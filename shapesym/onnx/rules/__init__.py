"""The rule of each ONNX operator. Outside the default domain, its name starts with the domain."""

from importlib import import_module
from pkgutil import iter_modules

from shapesym.engine import Registry

# Each module of this package holds one family of operators, in its own `rules`.
RULES = Registry()
for _module in iter_modules(__path__):
    RULES.include(import_module(f"{__name__}.{_module.name}").rules)
