"""What is known about symbols, and what follows from it."""

from shapesym.facts.facts import Facts, counterexample, prove
from shapesym.facts.requirements import Statement
from shapesym.facts.symbols import Source

__all__ = ["Facts", "Source", "Statement", "counterexample", "prove"]
