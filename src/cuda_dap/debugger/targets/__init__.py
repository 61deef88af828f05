"""The ways to reach a program (launch, attach, dump, remote, sanitizer), and cuda-gdb's setup for them."""

from cuda_dap._moved import old_names_of

__getattr__ = old_names_of(__name__)
