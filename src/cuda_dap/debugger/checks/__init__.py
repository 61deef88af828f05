"""Checks inside the kernel: swaps each module for a rewritten one as it loads, and reads the traps that it sets off.

`kernel_checks.py` is the way in. It imports the files that need the PTX rewriter only once a program loads device code.
"""
