"""Branches and loops: the rules of nodes with regions."""
