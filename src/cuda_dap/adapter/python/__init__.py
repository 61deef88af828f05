"""Joins debugpy to a session."""

from cuda_dap._moved import old_names_of

__getattr__ = old_names_of(__name__)
