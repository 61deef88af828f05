"""Debugs the ranks of a job that a launcher such as mpirun starts."""
