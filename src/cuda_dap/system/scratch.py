"""Temporary folders that a later run removes if their owner is killed.

The owner holds a lock on its folder. That tells a live folder from a dead one across containers too, where process
ids mean nothing. On a shared file system, a lock may hold on one machine only, so each keeps to its own folders.
"""

import fcntl
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from glob import escape, glob

from cuda_dap.system.toolchain import tmpdir_of

_NEW = "cuda-dap-new-"
_LOCKED = f"cuda-dap-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"
_CLAIMED = "claimed"
FOR_SOCKETS = "/tmp"  # A launcher's own TMPDIR can be longer than a socket's name may be.


@contextmanager
def folder(parent: str | None = None) -> Iterator[str]:
    """Yields a new folder that only this user can enter, and removes it afterwards."""
    new = tempfile.mkdtemp(prefix=_NEW, dir=parent)
    path = os.path.join(os.path.dirname(new), _LOCKED + os.path.basename(new).removeprefix(_NEW))
    lock = os.open(new, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks. Nothing there is ever taken for dead.
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.rename(new, path)
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)
        os.close(lock)


@contextmanager
def claim(path: str) -> Iterator[None]:
    """Has a later run also remove a helper's own folder, which is named after the helper's process id."""
    with ExitStack() as stack:
        with suppress(OSError):  # A full disk must not keep the helper from running.
            os.symlink(os.path.abspath(path), os.path.join(stack.enter_context(folder(FOR_SOCKETS)), _CLAIMED))
        yield


def remove_abandoned() -> None:
    for parent in {FOR_SOCKETS, tmpdir_of(os.environ)}:
        for path in glob(os.path.join(escape(parent), f"{_LOCKED}*")):
            with suppress(OSError):
                _remove_if_abandoned(path)


def _remove_if_abandoned(path: str) -> None:
    lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(lock).st_uid != os.geteuid():
            return
        if os.path.islink(link := os.path.join(path, _CLAIMED)):
            claimed = os.readlink(link)
            if os.path.exists(f"/proc/{os.path.basename(claimed)}/cwd"):  # A live process may be using it.
                return
            shutil.rmtree(claimed, ignore_errors=True)
        shutil.rmtree(path, ignore_errors=True)
    finally:
        os.close(lock)


def problem(parent: str, needed_bytes: int) -> str | None:
    """Returns why that much can't be written in a folder, if it can't."""
    try:
        with tempfile.TemporaryFile(dir=parent) as file:
            os.posix_fallocate(file.fileno(), 0, needed_bytes)
    except OSError as error:
        return error.strerror
    return None
