"""Asks the driver's own library what nvidia-smi prints only in its banner, whose words change between drivers."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS = 10


def cuda_version() -> tuple[int, int] | None:
    """Returns the newest CUDA that the driver supports."""
    number = _ask(lambda nvml: nvml.nvmlSystemGetCudaDriverVersion_v2())
    return (number // 1000, number % 1000 // 10) if number else None


def uuid_of(index: int) -> str | None:
    """Returns a GPU's UUID. Its index is nvidia-smi's, and CUDA may give that number to another GPU."""
    return _ask(lambda nvml: str(nvml.nvmlDeviceGetUUID(nvml.nvmlDeviceGetHandleByIndex(index))))


def _ask(question: Callable[[Any], T]) -> T | None:
    """Returns None if there is no driver, or it has no answer in time. With a hung GPU, its calls never return."""
    answers: list[T | None] = []
    thread = threading.Thread(target=lambda: answers.append(_ask_and_wait(question)), daemon=True)
    thread.start()
    thread.join(_SECONDS)
    return answers[0] if answers else None


def _ask_and_wait(question: Callable[[Any], T]) -> T | None:
    import pynvml

    try:
        pynvml.nvmlInit()
        try:
            return question(pynvml)
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        return None
