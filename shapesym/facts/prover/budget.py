"""Work budgets. They count steps and never time, so that answers do not vary between runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from shapesym.errors import LimitError

MAX_BITS: Final = 1_024  # products can double the length of numbers at every step


class Budget:
    """The steps that are left. One step is about the work of combining two constraints."""

    __slots__ = ("left",)

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise LimitError("the prover has used up its budget")


def check_magnitude(numbers: Iterable[int]) -> None:
    if max(map(int.bit_length, numbers), default=0) > MAX_BITS:
        raise LimitError(f"a number has more than {MAX_BITS} bits")
