"""Breakpoints: what was asked for, where it bound, and which hits count."""

from cuda_dap._moved import old_names_of

__getattr__ = old_names_of(__name__)
