"""The rule of each ONNX operator. Outside the default domain, its name starts with the domain."""

from importlib import import_module
from pkgutil import walk_packages

from shapesym.engine import Registry

# Each module holds one family of operators in its own `rules`, and is named like that of `ops`.
RULES = Registry()
for _module in walk_packages(__path__, f"{__name__}."):
    if not _module.ispkg:
        RULES.include(import_module(_module.name).rules)
