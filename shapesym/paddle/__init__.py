"""Shape analysis of the PIR programs that `paddle.jit.save` writes. Paddle itself is not needed."""

from shapesym.paddle.api import analyze
from shapesym.paddle.rules import RULES

__all__ = ["RULES", "analyze"]
