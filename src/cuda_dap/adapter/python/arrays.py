"""Shows arrays at a Python stop, and serves `$diff`, `save-array` and `cuda/array` for them."""

import ast
import os
import re
from functools import partial
from pathlib import Path

import anyio

from cuda_dap.adapter import array_windows
from cuda_dap.adapter.handles import Containers
from cuda_dap.adapter.python.debugpy_side import DebugpySide
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.whole_arrays import npy_files, save_array
from cuda_dap.debugger.whole_arrays.differences import Pair
from cuda_dap.debugger.whole_arrays.numbers import Numbers
from cuda_dap.protocol import cuda
from cuda_dap.protocol.framing import Message
from cuda_dap.protocol.requests import VariablesArguments
from cuda_dap.python import arrays
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import array_summaries, python_arrays
from cuda_dap.views.tree import Node

_DIFF = re.compile(r"\$diff\s*\(")
_SAVE = re.compile(r"save-array\b")
_DIFF_USAGE = 'Write `$diff(A, B)` or `$diff(A, B, TOLERANCE)`, as in `$diff(out, "expected.npy", 1e-5)`.'
_MOST_READ_AT_ONCE = 100  # Of one answer's arrays, as in a long list of them, the rest show only their shapes.


class PythonArrays:
    """The arrays that the client has been shown at one Python stop."""

    def __init__(self, session: Session, debugger: Debugger, debugpy: DebugpySide, folder: str) -> None:
        self._session = session
        self._debugger = debugger
        self._debugpy = debugpy
        self._file = os.path.join(folder, "array")
        self._using_file = anyio.Lock(fast_acquire=True)
        self._containers = self._new_containers()
        self._added_children: dict[int, list[Node]] = {}  # By the `variablesReference` of their array.

    def clear(self) -> None:
        self._containers, self._added_children = self._new_containers(), {}

    def _new_containers(self) -> Containers:
        session = self._session
        return Containers(session.new_handle, session.threads, bool(session.outbox.client.supports_variable_paging))

    def is_ours(self, command: str, arguments: Message) -> bool:
        """Whether a request about a Python frame or variable is one that debugpy doesn't know."""
        text = str(arguments.get("expression")).strip()
        is_saving = arguments.get("context") == "repl" and _SAVE.match(text)
        if command == "evaluate":
            return bool(_DIFF.match(text) or is_saving)
        return command == "cuda/array" or self.has_children(arguments)

    def has_children(self, arguments: Message) -> bool:
        return arguments.get("variablesReference") in self._containers

    async def answer(self, command: str, arguments: Message, frame: int | None) -> Message:
        text = str(arguments.get("expression")).strip()
        output = self._debugger.listener
        if command == "variables":
            return (await self._containers.children(VariablesArguments.model_validate(arguments))).wire()
        if command == "cuda/array":
            array = await self._pair(text, frame) if _DIFF.match(text) else await self._array(text, frame)
            asked = cuda.ArrayArguments.model_validate(arguments)
            return (await array_windows.describe(output, array, asked, self._debugger.config.locate)).wire()
        if command != "evaluate":
            raise CudaDapError("An array's summary and elements can't be changed here. Assign in the console.")
        if _DIFF.match(text):
            variable = self._containers.variable(
                await array_summaries.diff(output, await self._pair(text, frame), text)
            )
            return {"result": variable.value, "variablesReference": variable.variables_reference}
        expression, file = save_array.parse(_SAVE.sub("", text, count=1))
        saved = await save_array.save(output, await self._array(expression, frame), self._debugger.config.locate(file))
        return {"result": saved, "variablesReference": 0}

    async def put_into_words(self, body: Message, arguments: Message, frame: int | None) -> None:
        """Replaces each array's description in an answer of debugpy's, and adds our children to an array's own."""
        bytes_left, arrays_left = limits.SUMMARISED_AT_ONCE_BYTES, _MOST_READ_AT_ONCE
        for row in body.get("variables", [body]):
            key = "result" if "result" in row else "value"
            if not (array := arrays.parse(row.get(key), partial(self._read, frame))):
                continue
            row[key] = array.heading
            if isinstance(array.values, str):
                row[key] += f" (no values: {array.values})"
            elif arrays_left:
                size = array.values.cost
                watch = row.get("evaluateName") or _as_operand(arguments.get("expression"))
                text, children = await python_arrays.describe(
                    self._debugger.listener, array.values, watch, at_once=size <= bytes_left
                )
                row[key] += f" {text}"
                self._added_children[row.get("variablesReference", 0)] = children
                bytes_left -= size if size <= bytes_left else 0
                arrays_left -= 1
        if "variables" in body and arguments.get("filter") != "indexed" and not arguments.get("start"):
            added = self._added_children.get(arguments["variablesReference"], [])
            body["variables"][:0] = [self._containers.variable(node).wire() for node in added]

    async def _read(self, frame: int | None, id: int, parts: list[tuple[int, int]]) -> bytes | str:
        async with self._using_file:
            if failure := await self._debugpy.call_agent(frame, "read_array", id, parts, self._file):
                return str(failure)
            return Path(self._file).read_bytes()

    async def _evaluate(self, text: str, frame: int | None) -> str:
        answer = await self._debugpy.ask("evaluate", {"expression": text, "frameId": frame, "context": "watch"})
        return str(answer["result"])

    async def _array(self, text: str, frame: int | None) -> Numbers:
        if path := re.fullmatch(r""""([^"]*)"|'([^']*)'""", text):
            return npy_files.load(self._debugger.config.locate(path[1] or path[2] or ""))
        if not (array := arrays.parse(await self._evaluate(text, frame), partial(self._read, frame))):
            raise CudaDapError(f"`{text}` is no array of numbers of PyTorch's, CuPy's or NumPy's.")
        return array.readable(text)

    async def _pair(self, text: str, frame: int | None) -> Pair:
        texts = _arguments_of(text.removeprefix("$"))
        if len(texts) not in (2, 3):
            raise CudaDapError(_DIFF_USAGE)
        tolerance = float(await self._evaluate(f"float({texts[2]})", frame)) if texts[2:] else 0.0
        if not tolerance >= 0:
            raise CudaDapError(f"The tolerance `{texts[2]}` must be a number that is 0 or more.")
        return Pair(await self._array(texts[0], frame), await self._array(texts[1], frame), tolerance)


def _arguments_of(call: str) -> list[str]:
    try:
        tree = ast.parse(call, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return []
    if not (isinstance(tree, ast.Call) and isinstance(tree.func, ast.Name)) or tree.keywords:
        return []
    return [ast.get_source_segment(call, argument) or "" for argument in tree.args]


def _as_operand(expression: str | None) -> str | None:
    return expression and (expression if re.fullmatch(r"[\w.]+", expression) else f"({expression})")
