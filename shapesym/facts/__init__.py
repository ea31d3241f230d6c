"""What is known about symbols, and what follows from it."""

from shapesym.facts.claims import counterexample, prove
from shapesym.facts.context import Facts
from shapesym.facts.statements import Statement
from shapesym.facts.symbols import Source

__all__ = ["Facts", "Source", "Statement", "counterexample", "prove"]
