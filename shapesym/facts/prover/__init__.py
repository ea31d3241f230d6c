"""The decision procedure: pure functions from conditions to a proof or to sizes that meet them."""

from shapesym.facts.prover.queries import entails, find_sizes, solution

__all__ = ["entails", "find_sizes", "solution"]
