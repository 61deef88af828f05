"""Turns a module's code into a cubin with checks."""

import os
import re
from datetime import date
from functools import partial

import anyio
import anyio.to_thread

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.ptx import cache
from cuda_dap.ptx.assemble import Assembler, Ptxas, choose_ptxas, describe_ptxas
from cuda_dap.ptx.code import Code
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.rewrite import Request, Rewritten, rewrite
from cuda_dap.ptx.syntax import Module, PtxError
from cuda_dap.system.toolchain import find_tool, installed_copies

# The exit fence is not asked for, so it must not keep the user waiting.
_FENCE_SECONDS = 2
_FIRST_DRIVERS = {13: 580, 12: 525, 11: 450}  # For each major release of CUDA.


class Builder:
    """Finds the tools once, and builds with them."""

    def __init__(self, debugger_path: str) -> None:
        self.cuobjdump = find_tool("cuobjdump", beside=debugger_path)
        self._debugger_path = debugger_path
        self._assemblers: list[Ptxas] | None = None
        self._capability: int | None = None

    async def capability(self, snapshot: Snapshot) -> int:
        """Returns that of the GPUs which the program can see, such as 90."""
        if self._capability is None:
            kinds = {row.get("sm_type", "") for row in (await snapshot.ask(None, "-cuda-info-devices")).rows()}
            numbers = {int(number[0]) for kind in kinds if (number := re.search(r"\d+", kind))}
            if len(numbers) > 1:
                raise PtxError("The program sees GPUs of several kinds. Choose one kind with CUDA_VISIBLE_DEVICES.")
            if not numbers:
                raise PtxError("cuda-gdb lists no GPU to build it for.")
            self._capability = numbers.pop()
        return self._capability

    async def build(self, snapshot: Snapshot, code: Code, request: Request) -> tuple[Module, Rewritten, bytes | None]:
        """Returns the module, its rewrite, and the new cubin. There is none if the rewrite has changed nothing."""
        if request.is_asked_for:
            return await self._build(snapshot, code, request)
        # The machine may only have been busy, so the verdict holds for one day.
        too_slow = cache.key_of(f"too slow for the exit fence on {date.today()}", os.fsdecode(code.cubin or code.ptx))
        if cache.read(too_slow) is None:
            with anyio.move_on_after(_FENCE_SECONDS):
                return await self._build(snapshot, code, request)
            cache.write(too_slow, b"")
        raise PtxError(f'Rewriting it takes over {_FENCE_SECONDS} s. Set "instrument": "always" to wait for that.')

    async def _build(self, snapshot: Snapshot, code: Code, request: Request) -> tuple[Module, Rewritten, bytes | None]:
        module, rewritten = await anyio.to_thread.run_sync(partial(_rewrite, code, request), abandon_on_cancel=True)
        if rewritten.text == module.text:
            return module, rewritten, None
        if self._assemblers is None:
            self._assemblers = await describe_ptxas(list(installed_copies("ptxas", beside=self._debugger_path)))
        ptxas = choose_ptxas(self._assemblers, module, _newest_cuda(snapshot))
        assembler = Assembler(ptxas, self.cuobjdump, code, module, await self.capability(snapshot))
        return module, rewritten, await assembler.assemble(rewritten.text)


def _rewrite(code: Code, request: Request) -> tuple[Module, Rewritten]:
    module = parse(code.ptx_text())
    return module, rewrite(module, request)


def _newest_cuda(snapshot: Snapshot) -> int | None:
    """Returns the newest major release of CUDA that the loaded driver supports, if its file's name tells."""
    for path in snapshot.debuggee.libraries:
        if version := re.search(r"/libcuda\.so\.(\d{3,})\.", os.path.realpath(path)):
            return next((major for major, first in _FIRST_DRIVERS.items() if int(version[1]) >= first), None)
    return None
