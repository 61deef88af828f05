"""Keeps assembled modules in the user's cache folder. The ones that were used longest ago go first."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from cuda_dap.system import limits
from cuda_dap.system.toolchain import cache_folder


def _folder() -> Path:
    return Path(cache_folder(), "modules")


def key_of(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()


def read(key: str) -> bytes | None:
    with suppress(OSError):
        os.utime(_folder() / key)
        return (_folder() / key).read_bytes()
    return None


def write(key: str, data: bytes) -> None:
    """A cache that can't be written only makes the next run slower."""
    with suppress(OSError):
        _folder().mkdir(parents=True, exist_ok=True)
        # Other adapters share the folder, and must never see half a file.
        with tempfile.NamedTemporaryFile(dir=_folder(), delete=False) as file:
            file.write(data)
        os.replace(file.name, _folder() / key)
        _trim()


def _trim() -> None:
    total = 0
    for entry in sorted(os.scandir(_folder()), key=lambda entry: entry.stat().st_mtime, reverse=True):
        total += entry.stat().st_size
        if total > limits.MODULE_CACHE_BYTES:
            os.remove(entry.path)
