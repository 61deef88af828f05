"""The cuda-gdb commands that create, change and delete one of the user's breakpoints."""

import os
import re

import anyio

from cuda_dap.debugger.breakpoints import locations, pause_flag
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, locations_of
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.values import syntax
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import as_list
from cuda_dap.system.errors import CudaDapError

_WATCH_OPTIONS = {"read": "-r ", "readWrite": "-a "}
_DEVICE_WATCH_FUNCTION = "watchpoint_on_device_memory"


class Inserter:
    """Puts breakpoints into cuda-gdb, and records the outcome in their `binding`."""

    def __init__(self, gdb: Gdb, debuggee: Debuggee) -> None:
        self._gdb = gdb
        self._debuggee = debuggee
        self._classifying = anyio.Lock(fast_acquire=True)

    async def insert(self, breakpoint: Breakpoint) -> None:
        if breakpoint.spec.kind is Kind.SOURCE:
            await self._find_file(breakpoint)
        await self._create(breakpoint)
        condition = breakpoint.filter.condition
        if condition.rest and not (
            condition.is_narrow or breakpoint.binding.device_watch or self._gdb_may_misjudge(breakpoint)
        ):
            await self._give_condition_to_gdb(breakpoint)

    async def delete(self, breakpoint: Breakpoint) -> None:
        if number := breakpoint.binding.number:
            breakpoint.binding.number = None
            await self._gdb.pipeline([f"-break-delete {number}"])

    async def disable_at(self, breakpoint: Breakpoint, addresses: set[int]) -> None:
        await self._read_locations(breakpoint)
        numbers = [location.number for location in breakpoint.binding.locations if location.address in addresses]
        await self._gdb.pipeline([f"-break-disable {number}" for number in numbers])

    async def set_suspended(self, breakpoint: Breakpoint, is_suspended: bool) -> None:
        """Disables a breakpoint for our own purposes, or enables it again unless the user has disabled it."""
        binding = breakpoint.binding
        binding.is_suspended = is_suspended
        if binding.number and not binding.disabled:
            await self._gdb.pipeline([f"-break-{'disable' if is_suspended else 'enable'} {binding.number}"])
            await self._read_locations(breakpoint)

    async def classify_locations(self, breakpoint: Breakpoint) -> None:
        """Finds out which of the locations that are new since the last call are real."""
        placements = breakpoint.binding.placements
        async with self._classifying:
            for location in breakpoint.binding.locations:
                if location.address not in placements:
                    placement = await locations.classify(self._gdb, self._debuggee, breakpoint, location)
                    placements[location.address] = placement

    async def _create(self, breakpoint: Breakpoint, options: str = "") -> None:
        spec, binding = breakpoint.spec, breakpoint.binding
        watch = binding.device_watch
        if watch and not watch.on_host:
            # This never binds. It gives the breakpoint a number, for the console's `delete` and `disable`.
            command = f"-break-insert -f --function {_DEVICE_WATCH_FUNCTION}"
        elif spec.kind is Kind.DATA:
            watched = watch.on_host if watch and watch.on_host else spec.where
            command = f"-break-watch {_WATCH_OPTIONS.get(spec.access or '', '')}{quote(watched)}"
        elif spec.kind is Kind.SOURCE:
            command = f"-break-insert -f {options}--source {quote(binding.built_path)} --line {spec.line}"
        elif spec.kind is Kind.FUNCTION:
            command = f"-break-insert -f {options}--function {quote(spec.where)}"
        else:
            command = f"-break-insert -f {options}{quote(f'*{spec.where}')}"
        record = next(iter((await self._gdb.run(command)).fields.values()), None)
        if not record:
            raise CudaDapError("cuda-gdb made no breakpoint, and gave no reason.")
        binding.number, binding.locations = record["number"], locations_of(record)
        await self.classify_locations(breakpoint)

    async def _find_file(self, breakpoint: Breakpoint) -> None:
        """Finds the name by which the build knows the breakpoint's source file."""
        spec, binding = breakpoint.spec, breakpoint.binding
        if not 0 < spec.line < 2**31:
            raise CudaDapError(f"There is no line {spec.line}.")
        if "\0" in spec.where:
            raise CudaDapError("A file's name can't contain a NUL character.")
        self._debuggee.sources.remember_spelling(spec.where)
        names = self._debuggee.sources.to_build(spec.where)
        if any(os.path.basename(os.path.realpath(name)) != os.path.basename(name) for name in names):
            # This setting is slow, so it is only for a symlink that renames a file.
            self._gdb.post(["-gdb-set basenames-may-differ on"])
        known = [name for name in names if await self._knows_file(name)]
        binding.built_path, binding.file_is_known = (known or names)[0], bool(known)
        if not known:
            binding.namesake = await self._namesake(os.path.basename(spec.where))

    async def _knows_file(self, path: str) -> bool:
        return (await self._gdb.pipeline([f"-symbol-list-lines {quote(path)}"]))[0].ok

    async def _namesake(self, name: str) -> str | None:
        if not await self._knows_file(name):
            return None
        (reply,) = await self._gdb.pipeline([f"-file-list-exec-source-files --basename -- {quote(re.escape(name))}"])
        paths = re.findall(r'fullname="([^"\\]*)"', reply.body)
        return next((path for path in paths if os.path.basename(path) == name), None)

    def _gdb_may_misjudge(self, breakpoint: Breakpoint) -> bool:
        """Whether cuda-gdb could get a host breakpoint's condition wrong.

        It would see zeros in device memory, and what `isnan` and the like mean depends on their arguments' types.
        """
        expression = breakpoint.filter.condition.expression
        objects = expression.objects_read() if expression else ()
        on_host = bool(breakpoint.binding.real_locations()) and not breakpoint.binding.was_on_device
        uses_cuda = self._debuggee.has_device_code or self._debuggee.uses_cuda
        may_read_device = uses_cuda and any(part.kind is not syntax.Kind.NAME for part in objects)
        return on_host and (may_read_device or bool(expression and expression.contains(syntax.Kind.MATHS)))

    async def _give_condition_to_gdb(self, breakpoint: Breakpoint) -> None:
        """Sets the condition in the one way that works for this breakpoint.

        Given at insertion, it leaves a kernel's line without any breakpoint. Given afterwards, it disables a
        breakpoint that has no location yet.
        """
        binding, text = breakpoint.binding, breakpoint.filter.condition.whole
        real, is_data = binding.real_locations(), breakpoint.spec.kind is Kind.DATA
        host_only = is_data or (real and all(map(locations.is_host_source, real)))
        condition = quote(text if host_only else pause_flag.or_pause_requested(text))
        if binding.locations or is_data:
            await self._gdb.run(f"-break-condition --force {binding.number} {condition}")
        else:
            await self.delete(breakpoint)
            await self._create(breakpoint, f"--force-condition -c {condition} ")
        binding.condition_in_gdb = True
        await self._read_locations(breakpoint)

    async def _read_locations(self, breakpoint: Breakpoint) -> None:
        table = (await self._gdb.run(f"-break-info {breakpoint.binding.number}")).fields["BreakpointTable"]
        for record in as_list(table["body"]):
            breakpoint.binding.locations = locations_of(record)
