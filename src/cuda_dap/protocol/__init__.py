"""DAP framing, transports and message models. Nothing here depends on cuda-gdb."""
