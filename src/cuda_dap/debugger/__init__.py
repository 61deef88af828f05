"""A typed API over cuda-gdb. Knows no DAP."""
