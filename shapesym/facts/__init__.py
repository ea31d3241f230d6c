"""What is known about symbols, and what follows from it."""

from shapesym.facts.claims import counterexample, prove
from shapesym.facts.context import Facts
from shapesym.facts.statements import Source, Statement

__all__ = ["Facts", "Source", "Statement", "counterexample", "prove"]
