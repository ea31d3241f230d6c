"""Writes docs/operators.md from the registry: `python -m tests.support.operator_page`."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

from shapesym.onnx import RULES, rules

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
COMMAND = "python -m tests.support.operator_page"

INTRODUCTION = f"""\
# ONNX operators

<!-- Generated from the registry by `{COMMAND}`. -->

These operators have a rule. Any other gives one warning and unknown results, or those that the file
declares; [rules.md](rules.md) shows how to add a rule. Each row links to the file of its rules.
Those follow the specification, and [departures.py](../shapesym/onnx/departures.py) says where
[onnxruntime differs](onnx.md#runtimes).
"""

# What a user should know of a domain's rules, beyond their names.
NOTES = {
    "": """\
`SimplifiedLayerNormalization`, `MemcpyFromHost` and `MemcpyToHost` are onnxruntime's additions to
this domain, and `EfficientNMS_TRT` is TensorRT's, which exporters also put in domains of its own.
""",
    "ai.onnx.ml": """\
Where the specification gives no shape, the rules give onnxruntime's. `ZipMap` gives a sequence of
maps, which prints as `array(map(int64, float32), size=n)`. The keys of a map are not analysed.
""",
    "com.microsoft": """\
The operators of onnxruntime's optimisers, quantisers and model builders. The rules of those that
have no kernel for the CPU, such as `GroupNorm`, `NhwcConv` and `PagedAttention`, follow their
schemas and have not been compared with a run.

The cache that `GroupQueryAttention` returns has the length `max(past, total)`: it either grows, or
is a buffer that already has room. Assume `past <= total` or `past >= total` to say which.
""",
    "com.microsoft.nchwc": """\
onnxruntime writes these when it saves a model that it has fully optimised for one processor.
""",
}


def file_of(op):
    """The file that registers an operator, within shapesym/onnx."""
    for module in walk_packages(rules.__path__, f"{rules.__name__}."):
        if not module.ispkg and op in import_module(module.name).rules:
            return module.name.removeprefix("shapesym.onnx.").replace(".", "/") + ".py"
    return "departures.py"


def render():
    domains = defaultdict(lambda: defaultdict(list))
    for op in RULES:
        domain, _, name = op.rpartition(".")
        domains[domain][file_of(op)].append(f"`{name}`")
    parts = [INTRODUCTION]
    for domain, files in sorted(domains.items(), key=lambda item: item[0].lower()):
        parts.append(f"## {domain or 'The default domain'} ({sum(map(len, files.values()))})\n")
        rows = [
            f"| [{file.removeprefix('rules/')}](../shapesym/onnx/{file}) | {', '.join(names)} |\n"
            for file, names in sorted(files.items())
        ]
        parts.append("| File | Operators |\n| --- | --- |\n" + "".join(rows))
        if domain in NOTES:
            parts.append(NOTES[domain])
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
