"""Shape analysis of the programs that `torch.export` makes."""

from shapesym.errors import import_extra

import_extra("torch", extra="torch")

from shapesym.torch.api import analyze
from shapesym.torch.lookup import RULES

__all__ = ["RULES", "analyze"]
