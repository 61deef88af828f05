"""Explains faults and hangs."""
