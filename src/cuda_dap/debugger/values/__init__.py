"""Expressions and the values that they name, as typed data."""
