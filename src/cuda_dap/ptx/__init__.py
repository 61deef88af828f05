"""Parses, rewrites and assembles PTX, so that kernels check themselves. Nothing here talks to a debugger."""
