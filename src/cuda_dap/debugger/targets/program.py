"""What the targets that run a program from its beginning have in common."""

import os

from cuda_dap.binary import elf
from cuda_dap.debugger.breakpoints.internal import AtFunction, AtLibraryLoad, InternalBreakpoint
from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.debugger.targets.base import Target
from cuda_dap.debugger.targets.nvrtc import KeptSources
from cuda_dap.mi.quoting import cli_word, console
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import SetupError


async def load_symbols(target: Target) -> None:
    """Has cuda-gdb read the program's file, if there is one on this machine."""
    program = target.plan.program
    if not program:
        return
    require_elf(program)
    try:
        with target.listener.progress(f"Reading {os.path.basename(program)}"):
            await target.gdb.run(console(f"file {cli_word(program)}"))
    except MiError as error:
        raise SetupError(f"cuda-gdb cannot load {program}: {error}") from None


def require_elf(path: str) -> None:
    with open(path, "rb") as file:
        start = file.read(4)
    if start != elf.MAGIC:
        what = "a script: name the executable that it runs" if start.startswith(b"#!") else "not an ELF executable"
        raise SetupError(f"The program {path} is {what}.")


async def add_internal_breakpoints(target: Target) -> None:
    config, plan = target.config, target.plan
    if config.no_debug:
        return
    if config.stop_at_entry and not plan.runs_python:
        await target.internal_breakpoints.add(InternalBreakpoint(AtFunction("main", once=True), _stop_at_entry))
    if plan.runs_python or elf.links_to(plan.program, "libnvrtc.so"):
        await target.internal_breakpoints.add(KeptSources(target.resources).breakpoint())


async def put_off_symbols(target: Target) -> None:
    """Stops cuda-gdb from reading each library's symbols as it loads. `state/library_symbols.py` does that instead."""
    await target.gdb.run("-gdb-set auto-solib-add off")
    target.debuggee.puts_off_symbols = True
    target.internal_breakpoints.keep(InternalBreakpoint(AtLibraryLoad(), _go_on, stays_enabled=True))


async def _go_on(snapshot: Snapshot, thread: Thread) -> None:
    """The halt itself is all that a load needs, since symbols are read before every resume."""


async def _stop_at_entry(snapshot: Snapshot, thread: Thread) -> Stop:
    return Stop(snapshot, thread, StopReason.ENTRY)
