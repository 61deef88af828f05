"""Reads the stopped program: threads, stacks, memory and code."""
