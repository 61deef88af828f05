"""Keeps cuda-gdb's breakpoints equal to the user's, and their status true."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import anyio
from anyio.abc import TaskGroup

from cuda_dap.debugger.breakpoints import explanations, locations
from cuda_dap.debugger.breakpoints.conditions import parse_condition, parse_hit_condition, parse_log_message
from cuda_dap.debugger.breakpoints.model import Breakpoint, Location, Spec, Status, locations_of
from cuda_dap.debugger.breakpoints.pause_flag import Tripwire
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import DebuggerDied, Fields, Notice, as_list
from cuda_dap.system.errors import CudaDapError

_WATCH_OPTIONS = {"read": "-r ", "readWrite": "-a "}
_REASON_SECONDS = 1.0


class Breakpoints:
    def __init__(self, gdb: Gdb, debuggee: Debuggee, listener: Listener, tasks: TaskGroup, new_id: Callable[[], int]):
        self._gdb = gdb
        self._debuggee = debuggee
        self._listener = listener
        self._tasks = tasks
        self._new_id = new_id
        self._all: dict[int, Breakpoint] = {}
        self._by_number: dict[str, Breakpoint] = {}
        self._judging = anyio.Lock(fast_acquire=True)
        self._announced: set[str] = set()
        self.throw_number: str | None = None

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(list(self._all.values()))

    def get(self, id: int) -> Breakpoint | None:
        return self._all.get(id)

    def numbered(self, number: str | None) -> Breakpoint | None:
        return self._by_number.get(number or "")

    def enabled_numbers(self) -> list[str]:
        numbers = [number for number, breakpoint in self._by_number.items() if not breakpoint.disabled]
        return [*numbers, *filter(None, [self.throw_number])]

    async def add(self, id: int, spec: Spec) -> None:
        """The program must not be running."""
        breakpoint = Breakpoint(id, spec, Status("pending", explanations.WAITING), built_path=spec.where)
        try:
            breakpoint.condition = parse_condition(spec.condition)
            breakpoint.hit_test = parse_hit_condition(spec.hit_condition)
            breakpoint.log = parse_log_message(spec.log_message) if spec.log_message else None
            breakpoint.owes_screening = breakpoint.is_filtered
            await self._insert(breakpoint)
        except DebuggerDied:
            raise
        except (CudaDapError, ValueError) as error:
            await self._delete(breakpoint)
            breakpoint.status = Status("failed", str(error))
            self._announce(breakpoint, str(error))
        self._all[id] = breakpoint

    async def remove(self, id: int) -> None:
        if breakpoint := self._all.pop(id, None):
            await self._delete(breakpoint)

    async def retire(self, breakpoint: Breakpoint, reason: str) -> None:
        """The client may ask for the same one again, which then starts afresh."""
        self._publish(breakpoint, Status("failed", reason))
        await self.remove(breakpoint.id)

    async def settle(self, ids: list[int]) -> None:
        """Finds the status of new breakpoints. One whose reason takes long to find is reported when it is known."""
        added = [breakpoint for id in ids if (breakpoint := self._all.get(id)) and breakpoint.number]
        reviews = {breakpoint: self._start_review(breakpoint) for breakpoint in added}
        with anyio.move_on_after(_REASON_SECONDS):
            for breakpoint, done in reviews.items():
                in_kernel = any(verdict.kind == "stub" for verdict in breakpoint.judgements.values())
                # Such a breakpoint nearly always binds, and reading the device code would only delay the launch.
                if in_kernel and not breakpoint.real_locations() and self._debuggee.is_built_for_debugging:
                    self._publish(
                        breakpoint,
                        explanations.with_staleness(
                            self._debuggee, breakpoint, Status("pending", explanations.LOADING)
                        ),
                    )
                else:
                    await done.wait()

    async def judge(self, breakpoint: Breakpoint) -> None:
        async with self._judging:
            for location in breakpoint.locations:
                if location.address not in breakpoint.judgements:
                    verdict = await locations.judge(self._gdb, self._debuggee, breakpoint, location)
                    breakpoint.judgements[location.address] = verdict
                    breakpoint.was_on_device |= verdict.on_device and verdict.kind == "real"

    async def disable(self, breakpoint: Breakpoint, addresses: set[int]) -> None:
        await self._refresh(breakpoint)
        numbers = [location.number for location in breakpoint.locations if location.address in addresses]
        await self._gdb.pipeline([f"-break-disable {number}" for number in numbers])

    def observe(self, notice: Notice) -> None:
        if notice.name == "=breakpoint-deleted":
            if breakpoint := self._by_number.pop(notice.fields["id"], None):
                self._all.pop(breakpoint.id, None)
                self._listener.breakpoint_changed(breakpoint, "removed")
            return
        record = notice.fields.get("bkpt", {})
        if notice.name == "=breakpoint-created":
            self._adopt(record)
        elif (breakpoint := self.numbered(record.get("number"))) and self._update(breakpoint, record):
            self._start_review(breakpoint)

    async def explain_misses(self) -> None:
        """At the program's end, says why each breakpoint that never fired didn't."""
        for breakpoint in self:
            spec, status = breakpoint.spec, breakpoint.status
            if breakpoint.fired or not breakpoint.number or spec.kind in ("data", "console"):
                continue
            if status.state == "bound":
                if breakpoint.was_on_device or breakpoint.is_filtered or self._debuggee.forked:
                    self._announce(breakpoint, explanations.never_hit(self._debuggee, breakpoint), "was never hit")
                continue
            if status.state == "pending":
                self._publish(breakpoint, await explanations.unbound(self._debuggee, breakpoint, ended=True))
            self._announce(breakpoint, breakpoint.status.message or "", "was never hit")

    async def _insert(self, breakpoint: Breakpoint) -> None:
        spec = breakpoint.spec
        if spec.kind == "data":
            command = f"-break-watch {_WATCH_OPTIONS.get(spec.access or '', '')}{quote(spec.where)}"
        elif spec.kind == "source":
            await self._find_file(breakpoint)
            command = f"-break-insert -f --source {quote(breakpoint.built_path)} --line {spec.line}"
        else:
            command = "-break-insert -f " + (
                f"--function {quote(spec.where)}" if spec.kind == "function" else quote(f"*{spec.where}")
            )
        await self._create(breakpoint, command)
        if (
            breakpoint.condition.rest
            and not breakpoint.condition.is_narrow
            and not self._may_read_the_device(breakpoint)
        ):
            await self._delegate_condition(breakpoint, command)

    def _may_read_the_device(self, breakpoint: Breakpoint) -> bool:
        """cuda-gdb would test such a host condition against zeros."""
        analysis = analyse(breakpoint.condition.rest)
        on_host = bool(breakpoint.real_locations()) and not breakpoint.was_on_device
        uses_cuda = self._debuggee.has_device_code or self._debuggee.uses_cuda
        return on_host and uses_cuda and bool(set(analysis.objects) - set(analysis.names))

    async def _create(self, breakpoint: Breakpoint, command: str) -> None:
        record = next(iter((await self._gdb.run(command)).fields.values()), None)
        if not record:
            raise CudaDapError("cuda-gdb made no breakpoint, and gave no reason.")
        breakpoint.number, breakpoint.locations = record["number"], locations_of(record)
        self._by_number[record["number"]] = breakpoint
        await self.judge(breakpoint)

    async def _find_file(self, breakpoint: Breakpoint) -> None:
        spec = breakpoint.spec
        if not 0 < spec.line < 2**31:
            raise CudaDapError(f"There is no line {spec.line}.")
        self._debuggee.sources.remember_spelling(spec.where)
        names = self._debuggee.sources.to_build(spec.where)
        if any(os.path.basename(os.path.realpath(name)) != os.path.basename(name) for name in names):
            self._gdb.post(["-gdb-set basenames-may-differ on"])  # Slow, so only for a symlink that renames a file.
        known = [name for name in names if await self._knows_file(name)]
        breakpoint.built_path, breakpoint.file_is_known = (known or names)[0], bool(known)
        if not known:
            breakpoint.namesake = await self._namesake(os.path.basename(spec.where))

    async def _knows_file(self, path: str) -> bool:
        return (await self._gdb.pipeline([f"-symbol-list-lines {quote(path)}"]))[0].ok

    async def _namesake(self, name: str) -> str | None:
        if not await self._knows_file(name):
            return None
        (reply,) = await self._gdb.pipeline([f"-file-list-exec-source-files --basename -- {quote(re.escape(name))}"])
        paths = re.findall(r'fullname="([^"\\]*)"', reply.body)
        return next((path for path in paths if os.path.basename(path) == name), None)

    async def _delegate_condition(self, breakpoint: Breakpoint, insertion: str) -> None:
        """With `-c`, a kernel line gets no breakpoint. Without, one with no location is disabled at the start."""
        text = breakpoint.condition.whole if breakpoint.condition.bounds else breakpoint.condition.rest
        real, is_data = breakpoint.real_locations(), breakpoint.spec.kind == "data"
        host_only = is_data or (real and all(locations.is_host_source(at) for at in real))
        condition = quote(text if host_only else Tripwire.guarding(text))
        if breakpoint.locations or is_data:
            await self._gdb.run(f"-break-condition --force {breakpoint.number} {condition}")
        else:
            await self._delete(breakpoint)
            await self._create(breakpoint, insertion.replace(" -f ", f" -f --force-condition -c {condition} ", 1))
        breakpoint.delegated = True
        await self._refresh(breakpoint)

    async def _complaint(self, breakpoint: Breakpoint) -> str:
        """Setting the condition again, without force, makes cuda-gdb say what is wrong with it."""
        text = quote(breakpoint.condition.whole if breakpoint.condition.bounds else breakpoint.condition.rest)
        (reply,) = await self._gdb.pipeline([f"-break-condition {breakpoint.number} {text}"])
        return reply.error or "it has a syntax error, or a name that is unknown there."

    def note_line(self, line: str) -> None:
        match = re.match(r"Error in re-setting breakpoint (\d+): (.+)", line)
        if match and (breakpoint := self.numbered(match[1])):
            breakpoint.refusal = match[2]
            self._start_review(breakpoint)

    async def _refresh(self, breakpoint: Breakpoint) -> None:
        table = (await self._gdb.run(f"-break-info {breakpoint.number}")).fields["BreakpointTable"]
        for record in as_list(table["body"]):
            breakpoint.locations = locations_of(record)

    async def _delete(self, breakpoint: Breakpoint) -> None:
        if number := breakpoint.number:
            breakpoint.number = None
            self._by_number.pop(number, None)
            await self._gdb.pipeline([f"-break-delete {number}"])

    def _adopt(self, record: Fields) -> None:
        """A breakpoint that the user made in the console. cuda-gdb runs it as typed."""
        spec = Spec("console", record.get("original-location") or record.get("what", ""))
        breakpoint = Breakpoint(self._new_id(), spec, number=record["number"], locations=locations_of(record))
        named = re.fullmatch(r"(?:-source )?(.+?)(?::| -line )(\d+)", spec.where)
        first = next(iter(breakpoint.locations), None)
        file = first.file if first else named[1] if named else None
        line = int(named[2]) if named else first.line if first else None
        breakpoint.status = Status("pending", explanations.WAITING, file, line)
        self._all[breakpoint.id] = self._by_number[record["number"]] = breakpoint
        self._listener.breakpoint_changed(breakpoint, "new")
        self._start_review(breakpoint)

    def _update(self, breakpoint: Breakpoint, record: Fields) -> bool:
        before = breakpoint.locations, breakpoint.disabled
        breakpoint.locations, breakpoint.disabled = locations_of(record), record.get("enabled") == "n"
        return before != (breakpoint.locations, breakpoint.disabled)

    def _start_review(self, breakpoint: Breakpoint) -> anyio.Event:
        done = anyio.Event()
        self._tasks.start_soon(self._review, breakpoint, done)
        return done

    async def _review(self, breakpoint: Breakpoint, done: anyio.Event) -> None:
        try:
            await self.judge(breakpoint)
            before = breakpoint.locations
            status = await self._status(breakpoint)
            # If the locations have changed meanwhile, a newer review is under way, or the module is gone.
            if status and (before is breakpoint.locations or status.state != "pending"):
                self._publish(breakpoint, status)
        except DebuggerDied:
            pass
        except Exception as error:  # This task has no caller to tell.
            self._publish(breakpoint, Status("pending", f"Its state can't be determined: {error}"))
        finally:
            done.set()

    async def _status(self, breakpoint: Breakpoint) -> Status | None:
        spec, status, real = breakpoint.spec, breakpoint.status, breakpoint.real_locations()
        if breakpoint.refusal and (breakpoint.disabled or not real):
            return Status("failed", f"cuda-gdb gave up on it: {breakpoint.refusal}")
        if breakpoint.disabled:
            return replace(status, state="failed", message="Disabled from the debug console.")
        if live := [location for location in real if location.flag == "y"]:
            return await self._bound(breakpoint, live[0])
        if any(location.flag == "N" for location in real):
            return Status(
                "failed", f"The condition `{spec.condition}` is wrong here: {await self._complaint(breakpoint)}"
            )
        if spec.kind == "data" or (spec.kind == "console" and not (status.file or breakpoint.locations)):
            return Status("bound")
        if (status.state != "pending" and breakpoint.was_on_device) or status.state == "bound":
            return None  # Its module was unloaded, as every module is at the program's end.
        if spec.kind == "console":
            return replace(status, state="pending", message=explanations.WAITING)
        return explanations.with_staleness(
            self._debuggee, breakpoint, await explanations.unbound(self._debuggee, breakpoint)
        )

    async def _bound(self, breakpoint: Breakpoint, location: Location) -> Status:
        spec = breakpoint.spec
        exact = next((at for at in breakpoint.real_locations() if at.line == spec.line and at.flag == "y"), location)
        moved = spec.kind == "source" and exact.line != spec.line
        notes = [f"Line {spec.line} has no code of its own; stopping at line {exact.line}." if moved else None]
        warnings = [explanations.staleness(self._debuggee, breakpoint)]
        if breakpoint.was_on_device and not exact.file:
            warnings.append("This kernel has no debug information: only registers and SASS can be shown.")
        elif breakpoint.judgements[exact.address].on_device and not await symbols.has_variables(
            self._gdb, exact.address
        ):
            warnings.append(explanations.NO_PYTHON_VARIABLES if spec.where.endswith(".py") else explanations.LINEINFO)
        for warning in filter(None, warnings):
            self._say_once(warning)
        return Status("bound", " ".join(filter(None, notes + warnings)) or None, exact.file, exact.line or None)

    def _publish(self, breakpoint: Breakpoint, status: Status) -> None:
        if status != breakpoint.status and breakpoint.id in self._all:
            breakpoint.status = status
            self._listener.breakpoint_changed(breakpoint, "changed")
            if status.state == "failed" and (breakpoint.refusal or not breakpoint.disabled):
                self._announce(breakpoint, status.message or "")

    def _announce(self, breakpoint: Breakpoint, message: str, what: str = "will not stop") -> None:
        self._say_once(f"The breakpoint at {breakpoint.label} {what}. {message}")

    def _say_once(self, text: str) -> None:
        if text not in self._announced:
            self._announced.add(text)
            self._listener.output(text + "\n")

    async def catch_throws(self, wanted: bool) -> None:
        if wanted and not self.throw_number:
            self.throw_number = (await self._gdb.run("-catch-throw")).fields["bkpt"]["number"]
        elif self.throw_number and not wanted:
            await self._gdb.pipeline([f"-break-delete {self.throw_number}"])
            self.throw_number = None
