"""Asks cuda-gdb about the values of one frame, through MI's variable objects."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.reading import Missing, Reading
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.lanes import in_radix, without_radix
from cuda_dap.debugger.values import evaluation, printers, type_names
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import evaluate, quote
from cuda_dap.mi.records import MiError, Reply

Row = dict[str, str]


@dataclass(frozen=True)
class Item:
    """A value as cuda-gdb lists it, before we have found out what kind of value it is."""

    name: str
    type: str
    value: str | None  # None or "{...}" for an aggregate, "[N]" for an array.
    path: Expression | None  # What the user would type.
    source: Expression | None  # What cuda-gdb evaluates. It has no effects.
    object: str | None = None  # Its variable object, if it has one.
    printer: str | None = None  # The display hint, if a pretty printer shows it.
    is_base: bool = False

    @classmethod
    def of(cls, row: Row, name: str, path: Expression | None, source: Expression | None) -> "Item":
        printer = row.get("displayhint", "") if row.get("dynamic") == "1" else None
        return cls(name, row.get("type", ""), row.get("value"), path, source, row["name"], printer)

    @property
    def length(self) -> int | None:
        """The number of elements, if it is an array."""
        if not self.value:
            return type_names.array_length(self.type)
        match = re.fullmatch(r"\[(\d+)\]", self.value)
        return int(match[1]) if match else None

    @property
    def is_aggregate(self) -> bool:
        return self.value in (None, "{...}") or self.length is not None or self.printer is not None


@dataclass(frozen=True)
class FrameQueries:
    """The questions that we put to cuda-gdb in one frame, with its answers in one radix."""

    snapshot: Snapshot
    place: Place
    radix: int = 10

    @property
    def is_on_host(self) -> bool:
        return isinstance(self.place.thread, HostThread)

    async def ask(self, *commands: str) -> list[Reply]:
        if not commands:
            return []
        return without_radix(self.radix, await self.snapshot.read(self.place, *in_radix(self.radix, *commands)))

    async def evaluate(self, expression: Expression | str) -> Reply:
        return (await self.ask(evaluate(str(expression))))[0]

    async def resolve(self, expression: Expression) -> Expression:
        return await evaluation.resolve(self.snapshot, self.place, expression)

    async def definition_of(self, expression: Expression) -> str:
        return await type_names.definition_of(self.snapshot, self.place, expression)

    async def is_device_memory(self, address: int) -> bool:
        """Whether a host frame's address leads to the device."""
        return self.is_on_host and await memory.is_reserved(self.snapshot, address)

    def reading(self, text: str) -> Reading:
        return reading.from_text(text, self.snapshot.debuggee.dump)

    def missing(self, error: Exception | str) -> Missing:
        return reading.from_error(str(error), self.snapshot.debuggee.dump)

    async def create(self, name: str, path: Expression | None, source: Expression) -> Item:
        """Makes a variable object. Raises if the expression has no value."""
        (reply,) = await self.ask(self._creation(source))
        if "Python" in reply.error + reply.output and not reply.ok:  # A failing printer must not hide the members.
            reply = (await self.ask(*await printers.without(self.snapshot, self._creation(source))))[1]
        if reply.ok and (reply.fields.get("value") or reply.fields.get("dynamic")):
            return Item.of(reply.fields, name, path, source)
        # A variable object doesn't say why it has no value, but an evaluation does.
        return Item(name, reply.fields.get("type", ""), (await self.evaluate(source)).value, path, source)

    async def with_objects(self, items: list[Item]) -> list[Item]:
        """Makes objects for the items that may be structs, all in one batch.

        A type's name doesn't tell an array's alias from a struct, or say whether it has a pretty printer.
        """
        unknown = {item: item.source for item in items if item.value is None and item.length is None and item.source}
        replies = await self.ask(*map(self._creation, unknown.values()))
        created = {
            item: Item.of(reply.fields, item.name, item.path, item.source)
            for item, reply in zip(unknown, replies, strict=True)
            if reply.ok
        }
        return [created.get(item, item) for item in items]

    async def children(self, item: Item, window: range | None = None) -> list[Row]:
        if not item.object:
            raise MiError(item.value or "")
        bounds = f"{window.start} {window.stop}" if window else ""
        (reply,) = await self.ask(f"-var-list-children --all-values {quote(item.object)} {bounds}")
        return reply.records()

    def _creation(self, source: Expression) -> str:
        return f"-var-create {self.snapshot.new_name('-var-delete {}')} * {quote(source.text)}"
