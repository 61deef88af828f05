"""Checks of the machine and the binary."""
