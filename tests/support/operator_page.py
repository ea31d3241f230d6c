"""Writes docs/operators.md from the registry: `python -m tests.support.operator_page`."""

import textwrap
from collections import defaultdict
from pathlib import Path

from shapesym.onnx import RULES

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
COMMAND = "python -m tests.support.operator_page"

INTRODUCTION = f"""\
# ONNX operators

<!-- Generated from the registry by `{COMMAND}`. -->

These operators have a rule. Any other gives one warning and unknown results, or those that the file
declares; [rules.md](rules.md) shows how to add a rule.
"""

# What a user should know of a domain's rules, beyond their names.
NOTES = {
    "": """\
`SimplifiedLayerNormalization`, `MemcpyFromHost` and `MemcpyToHost` are onnxruntime's additions to
this domain.
""",
    "ai.onnx.ml": """\
Where the specification gives no shape, the rules give onnxruntime's. Maps are not analysed:
`ZipMap` gives an unknown, and `DictVectorizer` a tensor of unknown rank.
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


def render():
    domains = defaultdict(list)
    for op in RULES:
        domain, _, name = op.rpartition(".")
        domains[domain].append(f"`{name}`")
    parts = [INTRODUCTION]
    for domain, names in sorted(domains.items()):
        parts.append(f"## {domain or 'The default domain'} ({len(names)})\n")
        parts.append(textwrap.fill(", ".join(names), 100) + "\n")
        parts += [NOTES[domain]] if domain in NOTES else []
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
