"""Formulas with a known short form, and a measure of length that does not use the printer."""

import ast
from pathlib import Path
from typing import NamedTuple

CASES = Path(__file__).with_suffix(".txt")
SIGNED = "u v w x y z"


class Case(NamedTuple):
    formula: str
    short: str
    assume: list[str]


def read_cases(path=CASES):
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            formula, rest = line.split(" => ")
            short, _, assume = rest.partition(" | ")
            yield Case(formula, short, assume.split("; ") if assume else [])


def length(text):
    """The operators of a formula as it is written. The sign of a constant is free."""
    return sum(map(_operators, ast.walk(ast.parse(text, mode="eval"))))


def _operators(node):
    match node:
        case ast.UnaryOp(operand=ast.Constant()) | ast.Call(func=ast.Name(id="signed")):
            return 0
        case ast.BinOp() | ast.UnaryOp() | ast.IfExp():
            return 1
        case ast.Compare(ops=ops):
            return len(ops)
        case ast.BoolOp(values=parts) | ast.Call(args=parts):
            return max(len(parts) - 1, 1)
    return 0
