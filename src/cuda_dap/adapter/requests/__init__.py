"""One module for each family of requests. Importing them registers their handlers."""

from cuda_dap.adapter.requests import breakpoints, code, console, gpu, inspection, lifecycle, memory, running

__all__ = ["breakpoints", "code", "console", "gpu", "inspection", "lifecycle", "memory", "running"]
