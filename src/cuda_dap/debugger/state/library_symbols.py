"""Reads a Python program's libraries' symbols only when they are needed. PyTorch's alone take cuda-gdb seconds.

cuda-gdb is told to read none by itself, and halts at each load. Before it goes on, we read those that a breakpoint
could be in. The rest wait until a stack leads through them, since a stack can't be unwound without them.
"""

import os
import re
from collections.abc import Iterable

from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.quoting import console

# Our own breakpoints and calls are in these, and cuda-gdb needs the loader and the driver.
_ALWAYS_NEEDED = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|stdc\+\+|gcc_s|cuda|cudadebugger|nvrtc))(-\w+)?\.so")
_INSTALLED = re.compile(r"^/(usr/)?lib(64)?/|^/usr/local/(cuda|nvidia)|/(site|dist)-packages/|/lib-dynload/")


def is_always_needed(path: str) -> bool:
    return bool(_ALWAYS_NEEDED.match(os.path.basename(path))) or not is_installed(path)


def is_installed(path: str) -> bool:
    """Whether a library belongs to the system, to Python or to a package, and so is not the user's own."""
    is_in_conda = os.path.isdir(os.path.join(os.path.dirname(path), "..", "conda-meta"))
    return bool(_INSTALLED.search(path)) or is_in_conda or os.path.basename(path).startswith("libpython")


async def read(snapshot: Snapshot, paths: Iterable[str]) -> None:
    debuggee = snapshot.debuggee
    paths = [path for path in paths if path in debuggee.unread_libraries]
    if not paths:
        return
    # The argument is a regular expression, in which a dot can stand for any odd character.
    commands = [
        console(f"sharedlibrary ^{re.sub(r'[^A-Za-z0-9/_-]', '.', path)}$") for path in map(_byte_by_byte, paths)
    ]
    with snapshot.output.progress(f"Reading the symbols of {os.path.basename(paths[0])}"):
        await snapshot.run_users_commands(None, *commands)  # Reading symbols may select another frame.
    debuggee.unread_libraries -= set(paths)


def _byte_by_byte(path: str) -> str:
    """Returns a character for each of the path's bytes, because cuda-gdb matches bytes."""
    return os.fsencode(path).decode("latin-1")


def first_unread(debuggee: Debuggee, frames: list[dict[str, str]]) -> str | None:
    """Returns the library in which a listed stack stops being true. cuda-gdb only guesses at the frames beyond."""
    return next((row["from"] for row in frames if row.get("from") in debuggee.unread_libraries), None)
