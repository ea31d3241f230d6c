"""Replacing a model's scattered shape arithmetic by one computation of each formula."""
