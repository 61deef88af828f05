"""Python programs: the link to debugpy, and what belongs to it rather than to cuda-gdb."""
