"""Runs between cuda-gdb's shell and the program, so that arguments and environment arrive exactly as configured.

cuda-gdb would pass them through a shell, and add LINES and COLUMNS. It is run by path, and imports nothing of ours.
"""

import _signal  # type: ignore[import-not-found]  # `signal` takes several milliseconds to import.
import marshal
import os
import sys

_PR_SET_PTRACER = 0x59616D61


def main(plan_path: str, _program: str, *console_arguments: str) -> None:
    with open(plan_path, "rb") as file:
        argv, environment, folder, inherited, tty, files, tracer = marshal.load(file)
    with open("/proc/self/environ", "rb") as file:  # Python edits its own copy when the locale is C.
        given = dict(os.fsdecode(entry).partition("=")[::2] for entry in file.read().split(b"\0") if entry)
    # What differs from the debugger's own environment was set for the program, by cuda-gdb or by `set environment`.
    set_by_shell = ("LINES", "COLUMNS", "PWD", "OLDPWD", "SHLVL", "_", "PATH")
    environment |= {
        key: value for key, value in given.items() if inherited.get(key) != value and key not in set_by_shell
    }
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGINT):
        _signal.signal(number, _signal.SIG_DFL)
    if tracer:  # Under Yama, py-spy may read the process only if the process allows it.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(tracer), 0, 0, 0)
    try:
        if tty:
            for fd in (0, 1, 2):
                os.dup2(os.open(tty, os.O_RDWR | os.O_NOCTTY), fd)
        for number, passed in files.items():
            if passed != number:
                os.dup2(passed, number)
                os.close(passed)
        os.chdir(folder)
        os.execve(argv[0], [argv[0], *console_arguments] if console_arguments else argv, environment)
    except OSError as error:
        sys.exit(f"Cannot start {argv[0]}: {error.strerror}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
