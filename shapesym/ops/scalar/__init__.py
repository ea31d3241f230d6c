"""Arithmetic on single elements of symbolic data."""
