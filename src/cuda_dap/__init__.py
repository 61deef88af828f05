"""A Debug Adapter Protocol server for CUDA, built on cuda-gdb."""

__version__ = "0.1.0"
