"""Nulls, tests and descriptions that any method can use."""
