"""Readers of executables, cubins, SASS and dump files."""
