"""Variables and expressions of one frame, as nodes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_dap.debugger.coords import GpuThread, HostThread, Place
from cuda_dap.debugger.core.snapshot import Resumed, Snapshot
from cuda_dap.debugger.state import frames, lost_variables, memory
from cuda_dap.debugger.state.lanes import in_radix
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import classes, evaluation, printers
from cuda_dap.debugger.values.library_types import Layout, layout_of
from cuda_dap.debugger.values.syntax import COPY, analyse, as_operand, element
from cuda_dap.mi.quoting import console, evaluate, quote
from cuda_dap.mi.records import DebuggerDied, MiError, Reply
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import numba, strings, wording
from cuda_dap.views.item import Item
from cuda_dap.views.tree import Children, Node, Page

_PREVIEW = 8
_WHOLE_ARRAY = 256
_PRINTER_PAGE = 100
_UNSIZED_PREVIEW = 32
_POINTER = re.compile(r"(?:\(.*\) )?(0x[0-9a-f]+)(?: .*)?", re.DOTALL)
_REFERENCE = re.compile(r"(?:\(.*\) )?@(0x[0-9a-f]+)(?:: (.*))?", re.DOTALL)
_SPECIAL_FLOATS = {"nan": "0.0/0.0", "inf": "1.0/0.0", "-inf": "-1.0/0.0"}
_ACCESS_GROUPS = ("public", "private", "protected")


def _previewed(item: Item) -> int:
    """How many of its elements a summary shows, at most."""
    return strings.SHOWN_BYTES if item.length and re.search(r"\bchar \[\d+\]$", item.type) else _PREVIEW


@dataclass(frozen=True)
class Reader:
    snapshot: Snapshot
    place: Place
    prefix: str = ""  # Selectors that lead a watch in the user's frame to this one.

    async def locals(self, page: Page) -> list[Node]:
        if page.hex:
            listed = (await self._ask(page, "-stack-list-variables --simple-values"))[0].records()
        else:
            listed = await frames.variables(self.snapshot, self.place)
        lost = await lost_variables.lost_variables(self.snapshot, self.place)
        rows = [{**row, "value": f"<{lost[row['name']]}>"} if row["name"] in lost else row for row in listed]
        inner: Counter[str] = Counter()
        items, hidden = [], {}
        for index, row in enumerate(rows):
            name = row["name"]
            if depth := inner[name]:  # Inner blocks come first. No expression can name a hidden variable.
                hidden[index] = Node(
                    wording.shadowed(name, depth), row.get("value", ""), wording.tidy_type(row["type"])
                )
            else:
                items.append(Item(name, row.get("type", ""), row.get("value"), name, name))
            inner[name] += 1
        if any(not node.value for node in hidden.values()):
            (whole,) = await self._ask(page, "-stack-list-variables --all-values")
            for index, node in hidden.items():
                node.value = node.value or whole.records()[index]["value"]
        visible = iter(await self._nodes(await self._with_objects(items, page), page))
        nodes = [
            replace(hidden[i], value=self._plain(hidden[i].value)) if i in hidden else next(visible)
            for i in range(len(rows))
        ]
        return [
            node for wanted in (True, False) for node, row in zip(nodes, rows, strict=True) if ("arg" in row) == wanted
        ]

    async def evaluate(self, text: str, page: Page, name: str | None = None) -> Node:
        """Raises if the expression has no value."""
        try:
            source = await evaluation.prepare(self.snapshot, self.place, text)
            item = await self._create(name or text, text, source, page)
        except MiError as error:
            raise MiError(self._reason(str(error))) from None
        return (await self._nodes([item], page))[0]

    async def assign(self, target: str, value: str, hex: bool, name: str | None = None) -> Node:
        self.snapshot.debuggee.require_writable()
        if analyse(target).has_effects:
            raise CudaDapError(f"`{target}` has effects of its own, so it can't be set. Assign to it in the console.")
        word = value.strip()
        # They are shown so, but to cuda-gdb `nan` is a function of libm's, and `inf` is nothing.
        if word in _SPECIAL_FLOATS and not await self._is_number(word.lstrip("-")):
            if not re.search(
                r"(float|double|half|float16)[ &]*$", await self.snapshot.text(self.place, f"ptype {target}")
            ):
                raise CudaDapError(f"Cannot set {name or target}: only a floating-point value can be {word}.")
            value = _SPECIAL_FLOATS[word]
        try:
            await evaluation.prepare(self.snapshot, self.place, f"{target} = ({value})")
        except MiError as error:
            raise MiError(f"Cannot set {name or target}: {self._reason(str(error))}") from None
        return await self.evaluate(target, Page(hex=hex), name)

    async def _is_number(self, name: str) -> bool:
        return bool(await evaluation.type_of(self.snapshot, self.place, f"{name} * 1.0"))

    async def _ask(self, page: Page, *commands: str) -> list[Reply]:
        replies = await self.snapshot.read(self.place, *in_radix(page.radix, *commands))
        return replies[1:-1] if page.hex else replies

    def _creation(self, source: str) -> str:
        return f"-var-create {self.snapshot.new_name('-var-delete {}')} * {quote(source)}"

    async def _create(self, name: str, path: str | None, source: str, page: Page) -> Item:
        (reply,) = await self._ask(page, self._creation(source))
        if "Python" in reply.error + reply.output and not reply.ok:  # A failing printer must not hide the members.
            reply = (await self._ask(page, *await printers.without(self.snapshot, self._creation(source))))[1]
        if not reply.ok or not (reply.fields.get("value") or reply.fields.get("dynamic")):
            (said,) = await self._ask(page, evaluate(source))  # A variable object keeps its reason to itself.
            return Item(name, reply.fields.get("type", ""), said.value, path, source)
        return Item.of(reply.fields, name, path, source)

    async def _with_objects(self, items: list[Item], page: Page) -> list[Item]:
        """A type's name doesn't tell an array's alias from a struct, or say whether it has a pretty printer."""
        unknown = [item for item in items if item.value is None and item.length is None]
        replies = await self._ask(page, *(self._creation(item.name) for item in unknown)) if unknown else []
        known = {i: Item.of(r.fields, i.name, i.path, i.source) for i, r in zip(unknown, replies, strict=True) if r.ok}
        return [known.get(item, item) for item in items]

    async def _nodes(self, items: Sequence[Item], page: Page) -> list[Node]:
        items = [await self._dereferenced(item, page) for item in items]
        questions = [self._questions(item) for item in items]
        batch = [evaluate(expression) for expressions in questions for expression in expressions]
        answers = iter(await self._ask(page, *batch) if batch else [])
        nodes = []
        for item, asked in zip(items, questions, strict=True):
            replies = [next(answers) for _ in asked]
            try:
                nodes.append(await self._node(item, replies, page))
            except (DebuggerDied, Resumed):
                raise
            except CudaDapError as error:  # One value that can't be had must not spoil its neighbours.
                nodes.append(self._named(item, f"<{self._reason(str(error))}>"))
        return nodes

    async def _dereferenced(self, item: Item, page: Page) -> Item:
        if not (match := _REFERENCE.fullmatch(item.value or "")):
            return item
        if item.source and await self._is_device_memory(int(match[1], 16)):
            try:
                await evaluation.prepare(self.snapshot, self.place, item.source)
                fresh = await self._create(item.name, item.path, item.source, page)
                match = _REFERENCE.fullmatch(fresh.value or "") or match
            except CudaDapError as error:
                return replace(item, value=f"<{error}>")
        return replace(item, value=None if not match[2] or match[2].startswith("{") else match[2])

    def _questions(self, item: Item) -> list[str]:
        if not item.source or not item.is_aggregate:
            return []
        operand = as_operand(item.source)
        if layout := layout_of(item.type):
            return [layout.size.format(operand), f"(unsigned long){operand}.{layout.data}"]
        whole = f"*&{operand}" if re.search(r"&$|\(&+\)", item.type) else item.source
        if item.length is None:
            return [whole]
        preview = whole if 0 < item.length <= _previewed(item) else f"{operand}[0]@{_previewed(item)}"
        return [preview, f"(unsigned long)&{operand}"]

    def _named(self, item: Item, value: str) -> Node:
        expression = item.path and self.prefix + item.path
        return Node(item.name, value, wording.tidy_type(item.type) or None, expression)

    async def _node(self, item: Item, replies: list[Reply], page: Page) -> Node:
        node = self._named(item, self._plain(item.value or ""))
        node.lvalue = (self.place, item.source) if item.source else None
        if not item.is_aggregate:
            if not item.value and item.source:
                node.value = self._plain((await self._ask(page, evaluate(item.source)))[0].value)
            is_copy = re.fullmatch(r"\$(cuda_dap_)?\d+[^>*]*", item.source or "")
            if item.source and not is_copy and self.snapshot.debuggee.can_write:
                target = item.source
                node.assign = lambda value, hex: self.assign(target, value, hex, item.name)
            if (pointer := _POINTER.fullmatch(item.value or "")) and await self._is_pointer(item, page):
                await self._describe_pointer(node, item, int(pointer[1], 16))
        elif replies and (layout := layout_of(item.type)):
            await self._describe_container(node, item, layout, replies, page)
        elif item.length is not None:
            await self._describe_array(node, item, item.length, replies, page)
        else:
            await self._describe_struct(node, item, replies, page)
        return node

    async def _is_pointer(self, item: Item, page: Page) -> bool:
        if not page.hex or re.search(r"\*[^<>]*$", item.type):
            return True
        return bool(item.source) and "*" in await self.snapshot.text(self.place, f"ptype {item.source}")

    async def _is_device_memory(self, address: int) -> bool:
        return isinstance(self.place.thread, HostThread) and await memory.is_reserved(self.snapshot, address)

    def _address(self, value: int, type_name: str) -> Address:
        space = evaluation.space_of(type_name)
        return Address(value, space, self.place) if space not in (None, "global", "constant") else Address(value)

    async def _describe_pointer(self, node: Node, item: Item, value: int) -> None:
        node.address = self._address(value, item.type)
        is_text = re.search(r"\bchar \*[^*]*$", item.type)
        if await self._is_device_memory(value):
            live = await memory.read(self.snapshot, node.address, 1)
            node.value = f"{value:#x} ({'device memory' if live else 'not allocated on the host or the device'})"
        elif is_text and value and isinstance(self.place.thread, GpuThread):
            # cuda-gdb looks for a device string's characters on the host.
            data = await memory.read(self.snapshot, node.address, strings.SHOWN_BYTES)
            node.value = f"{value:#x} {wording.c_string(data)}" if data else f"{value:#x}"
        if is_text:
            strings.copy_as_c_string(self.snapshot, node)
        if value and item.source and not re.search(r"\bvoid \*[^*]*$|\(\*\)\(", item.type):
            node.children = Children(lambda page: self._pointee(item, page))

    async def _pointee(self, item: Item, page: Page) -> list[Node]:
        path = item.path and f"*{as_operand(item.path)}"
        source = f"*{as_operand(item.source or '')}"
        try:
            source = await evaluation.prepare(self.snapshot, self.place, source)
            target = await self._create(f"*{item.name}", path, source, page)
            if target.is_aggregate and target.length is None and not layout_of(target.type) and target.printer is None:
                (probe,) = await self._ask(page, evaluate(source if "@" in target.type else f"*(char*)&{source}"))
                probe.checked()
                if derived := await self._as_derived(target, page):
                    return await self._members(derived, page)
                return await self._members(target, page, through=None if COPY in source else item)
        except (DebuggerDied, Resumed):
            raise
        except CudaDapError as error:
            return [Node(f"*{item.name}", f"<{self._reason(str(error))}>", expression=path and self.prefix + path)]
        return await self._nodes([target], page)

    async def _describe_array(self, node: Node, item: Item, length: int, replies: list[Reply], page: Page) -> None:
        node.value = f"[{length}]"
        if replies:
            preview, where = replies
            node.value = await self._preview(item, preview, length, page)
            node.address = self._address(int(where.value, 0), item.type) if where.ok else None
            strings.copy_as_text(self.snapshot, node)
        if not length and item.source and "@shared" in item.type:
            node.value += f" (sized at launch; watch `{item.path}[0]@N` for N elements)"
            length = _UNSIZED_PREVIEW
        if length:
            node.children = Children(lambda page: self._elements(item, length, page), length)

    async def _preview(self, item: Item, reply: Reply, length: int, page: Page) -> str:
        shown = _previewed(item)
        array = item.source or ""
        if reply.ok and length and await strings.wants_numbers(self.snapshot, self.place, array, reply.value, page.hex):
            elements = (f"+{element(array, index)}" for index in range(min(length, _PREVIEW)))
            (reply,), shown = await self._ask(page, evaluate(f"{{{', '.join(elements)}}}")), _PREVIEW
        if not reply.ok:
            return f"<{self._reason(reply.error)}>"
        text = self._plain(reply.value)
        if text.endswith("}") and not 0 < length <= shown:
            text = text[:-1] + ", …}"
        elif length > shown:
            text = text.removesuffix("…") + "…"
        return wording.summary(text)

    async def _describe_container(
        self, node: Node, item: Item, layout: Layout, replies: list[Reply], page: Page
    ) -> None:
        length, address = (int(reply.value, 0) for reply in replies) if all(r.ok for r in replies) else (-1, 0)
        if not 0 <= length < 1 << 40:
            node.value = wording.UNCONSTRUCTED
            node.children = Children(lambda page: self._members(item, page))
            return
        data = replace(item, source=f"{as_operand(item.source or '')}.{layout.data}", object=None)
        node.value, node.address = f"size {length}", Address(address)
        if length:
            first = f"{data.source}[0]@{min(length, _PREVIEW)}"
            await evaluation.prepare(self.snapshot, self.place, first)
            node.value += " " + await self._preview(data, (await self._ask(page, evaluate(first)))[0], length, page)
            node.value += " (device memory)" * await self._is_device_memory(address)
            node.children = Children(lambda page: self._elements(data, length, page), min(length, 2**31 - 1))

    async def _elements(self, item: Item, length: int, page: Page) -> list[Node]:
        indices = page.of(range(length))
        if not indices:
            return []
        whole, start = item, 0
        if item.source:
            operand = as_operand(item.source)
            # cuda-gdb makes an object for every element of what it lists. Arrays in registers can't be sliced.
            small = item.length == length <= _WHOLE_ARRAY
            source, start = (item.source, 0) if small else (f"{operand}[{indices[0]}]@{len(indices)}", indices[0])
            source = await evaluation.prepare(self.snapshot, self.place, source)
            whole = await self._create(item.name, None, source, page)
        rows = await self._children(whole, page, f"{indices[0] - start} {indices[-1] + 1 - start}")
        items = [
            Item.of(row, f"[{index}]", *(base and element(base, index) for base in (item.path, item.source)))
            for index, row in zip(indices, rows, strict=False)
        ]
        return await self._nodes(items, page)

    async def _describe_struct(self, node: Node, item: Item, replies: list[Reply], page: Page) -> None:
        text = item.value or "{...}"
        if replies and (replies[0].ok or "max-value-size" not in replies[0].error):
            text = replies[0].value
            if await numba.describe_array(self.snapshot, self.place, node, item.type, text):
                return
            if await strings.describe_std_string(self.snapshot, node, text):
                node.children = Children(lambda page: self._members(item, page))
                return
            if alias := re.match(r"\{<((?:std::_Vector_base|thrust::[\w:]*vector_base)<.*?>)> = ", text):
                described = (await self._nodes([replace(item, type=alias[1])], page))[0]
                node.value, node.children, node.address = described.value, described.children, described.address
                return
            if "_vptr" in text and (derived := await self._as_derived(item, page)):
                item, text = derived, (await self._ask(page, evaluate(derived.source or "")))[0].value
        node.value = wording.summary(self._plain(text))
        if item.printer == "string":
            node.whole = (lambda: self._whole_text(item)) if item.source else None
            return
        if item.printer is not None:
            node.children = Children(lambda page: self._printed(item, page, 0))
        elif not node.value.startswith("<"):
            node.children = Children(lambda page: self._members(item, page))

    async def _whole_text(self, item: Item) -> str:
        unabridged = "with print elements unlimited -- with print repeats unlimited -- output"
        return (await self.snapshot.ask(self.place, console(f"{unabridged} {item.source}"))).output

    async def _as_derived(self, item: Item, page: Page) -> Item | None:
        if item.is_base or not (item.source and isinstance(self.place.thread, HostThread)):
            return None
        if not (name := await classes.derived_class(self.snapshot, self.place, item.source)):
            return None
        path = item.path and classes.as_class(item.path, name)
        return await self._create(item.name, path, classes.as_class(item.source, name), page)

    async def _children(self, item: Item, page: Page, window: str = "") -> list[dict[str, str]]:
        if not item.object:
            raise MiError(item.value or "")
        (reply,) = await self._ask(page, f"-var-list-children --all-values {quote(item.object)} {window}")
        return reply.records()

    async def _members(self, item: Item, page: Page, through: Item | None = None) -> list[Node]:
        if item.source and not through:  # An object made earlier keeps the values that it had then.
            await evaluation.prepare(self.snapshot, self.place, item.source)
            item = await self._create(item.name, item.path, item.source, page)
        owner, joint = (through, "->") if through else (item, ".")
        return await self._nodes(await self._flatten(item, owner, joint, page), page)

    async def _flatten(self, group: Item, owner: Item, joint: str, page: Page) -> list[Item]:
        """Access groups and anonymous unions are no members of their own."""
        items = []
        for row in await self._children(group, page):
            name = row["exp"]
            if (name in _ACCESS_GROUPS and "type" not in row) or name.startswith("<anonymous"):
                items += await self._flatten(Item.of(row, name, None, None), owner, joint, page)
            elif name == row.get("type") or not re.fullmatch(r"[\w$]+", name):
                items.append(await self._base_class(row, owner, "*" * (joint == "->"), page))
            elif not name.startswith("_vptr"):
                path, source = (base and f"{as_operand(base)}{joint}{name}" for base in (owner.path, owner.source))
                items.append(Item.of(row, re.sub(r"^__b_\d+", "", name), path, source))
        return [item for item in items if not item.name.startswith("_vptr")]

    async def _base_class(self, row: dict[str, str], owner: Item, star: str, page: Page) -> Item:
        name = wording.shorten(wording.tidy_type(row["exp"]))
        if owner.source and isinstance(self.place.thread, HostThread):
            path, part = (whole and classes.as_class(star + whole, row["exp"]) for whole in (owner.path, owner.source))
            if (await self._ask(page, evaluate(f"&{part}")))[0].ok:
                return replace(Item.of(row, name, path, part), is_base=True)
        (reply,) = await self._ask(page, f"-var-info-path-expression {quote(row['name'])}")
        cast = reply.fields.get("path_expr")
        (tried,) = await self._ask(page, evaluate(f"sizeof({cast})"))
        source = cast if tried.ok else None
        return replace(Item.of(row, name, source, source), is_base=True)

    async def _printed(self, item: Item, page: Page, start: int) -> list[Node]:
        """A pretty printer doesn't say how many children it has."""
        width = 2 if item.printer == "map" else 1
        rows = await self._children(item, page, f"{start * width} {(start + _PRINTER_PAGE + 1) * width}")
        keys = [f"[{row.get('value')}]" if width == 2 else row["exp"] for row in rows[::width]][:_PRINTER_PAGE]
        items = [Item.of(row, key, None, None) for key, row in zip(keys, rows[width - 1 :: width], strict=False)]
        nodes = await self._nodes(items, page)
        if len(rows) > _PRINTER_PAGE * width:
            nodes.append(
                Node("[more]", "…", children=Children(lambda p: self._printed(item, p, start + _PRINTER_PAGE)))
            )
        return nodes

    def _reason(self, error: str) -> str:
        dump = self.snapshot.debuggee.dump
        return wording.reason(error, bool(dump), bool(dump and not dump.has_memory))

    def _plain(self, value: str) -> str:
        if error := re.fullmatch(r"<error(?: reading variable)?:? ?(.*)>", value, re.DOTALL):
            return f"<{self._reason(error[1])}>"
        return wording.tidy_value(value)
