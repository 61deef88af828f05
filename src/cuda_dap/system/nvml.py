"""Asks the driver's own library what nvidia-smi prints only in its banner, whose words change between drivers."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def cuda_version() -> tuple[int, int] | None:
    """Returns the newest CUDA that the driver supports."""
    number = _ask(lambda nvml: nvml.nvmlSystemGetCudaDriverVersion_v2())
    return (number // 1000, number % 1000 // 10) if number else None


def uuid_of(index: int) -> str | None:
    """Returns a GPU's UUID. Its index is nvidia-smi's, and CUDA may give that number to another GPU."""
    return _ask(lambda nvml: str(nvml.nvmlDeviceGetUUID(nvml.nvmlDeviceGetHandleByIndex(index))))


def _ask(question: Callable[[Any], T]) -> T | None:
    """Returns None if there is no driver, or it has no answer."""
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return question(pynvml)
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return None
