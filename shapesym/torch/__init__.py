"""Shape analysis of the programs that `torch.export` makes."""

from shapesym.errors import import_extra

import_extra("torch", extra="torch")

from shapesym.torch.api import analyze

__all__ = ["analyze"]
