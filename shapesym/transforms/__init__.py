"""Passes that make a new `Graph` from an analysed one."""
