"""The rule of each ONNX operator. Outside the default domain, its name starts with the domain."""

from importlib import import_module
from pkgutil import walk_packages

from shapesym import Registry
from shapesym.hosts import CacheOperators

# Each module holds one family of operators in its own `rules`, and is named like that of `ops`.
RULES = Registry()
for _module in walk_packages(__path__, f"{__name__}."):
    if not _module.ispkg:
        RULES.include(import_module(_module.name).rules)

CACHE_OPERATORS = CacheOperators(
    concats={"Concat": "axis"},
    keep_axes=("Identity", "Cast", "Slice", "QuantizeLinear", "DequantizeLinear"),
    move_axes=("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Gather", "Split"),
    attentions={
        "Attention": {4: 2, 5: 2},
        "com.microsoft.Attention": {4: 3},
        "com.microsoft.QAttention": {8: 3},
        "com.microsoft.MultiHeadAttention": {6: 2, 7: 2},
        "com.microsoft.GroupQueryAttention": {3: 2, 4: 2},
    },
)
