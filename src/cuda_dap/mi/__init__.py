"""The cuda-gdb process and its machine interface (MI). Nothing here depends on DAP."""
