"""Installs packages from conda-forge into a folder. If that fails, it prints the reason and exits with 1.

It runs as a process of its own, because a process that has used rattler can't exit in the usual way. One of rattler's
threads may still be running Python code just after it has delivered a result. If Python shuts down then, it crashes.
"""

import os
import sys
import threading
from typing import NoReturn

import anyio
import rattler


async def _install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def _exit_with_parent() -> NoReturn:
    """The parent holds the other end of our input, so the input ends when the parent does, even if it is killed."""
    sys.stdin.read()
    os._exit(1)


def main(prefix: str, specs: list[str]) -> NoReturn:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        anyio.run(_install, prefix, specs)
    except Exception as error:  # rattler's errors share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
