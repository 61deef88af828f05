"""One module for each family of requests. Importing them registers their handlers."""

from cuda_dap.adapter.requests import (
    arrays,
    breakpoints,
    code,
    console,
    gpu,
    inspection,
    lifecycle,
    memory,
    report,
    running,
)

__all__ = ["arrays", "breakpoints", "code", "console", "gpu", "inspection", "lifecycle", "memory", "report", "running"]
