"""Files, processes and tools of the machine. Nothing here depends on DAP or MI."""
