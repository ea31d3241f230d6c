"""Symbolic shape analysis for tensor programs."""
