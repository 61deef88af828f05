"""The cuda-gdb process and its machine interface. Knows no DAP."""
