"""Branches, loops and calls: the rules of nodes with regions."""
