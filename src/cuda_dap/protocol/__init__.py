"""DAP framing, transports and message models. Knows no gdb."""
