"""The release number, which packaging reads too."""

__version__ = "0.1.0"
