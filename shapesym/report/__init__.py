"""Dumps, JSON and explanations of an analysis."""
