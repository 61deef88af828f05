"""Shows Python's stacks at a native stop, where debugpy is frozen and py-spy reads them from outside."""

import os
import re

from cuda_dap.adapter.python.debugpy_side import FROZEN_MESSAGE
from cuda_dap.adapter.session import Session
from cuda_dap.protocol.framing import Message
from cuda_dap.python import frozen_tensors, frozen_values
from cuda_dap.python.stacks import PythonFrame, read_stacks
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.tree import Node, lazy

_ARRAY = re.compile(r"<(\w*Tensor|Parameter|(\w+\.)*ndarray) at 0x")
_NEED_PYTHON = "can be read only at a Python stop"


class FrozenStacks:
    """Answers `stackTrace` and `scopes` for Python's threads while cuda-gdb holds the process."""

    def __init__(self, session: Session) -> None:
        self.frames: dict[int, PythonFrame] = {}  # By the ids that the client was given at this stop.
        self.tensor_layout: Message = {}  # The agent sends it once PyTorch is imported.
        self._session = session

    async def stack_trace(self, thread_name: str, arguments: Message) -> Message:
        snapshot = self._session.handles.stop.snapshot
        try:
            stacks = await snapshot.remember(read_stacks, lambda: read_stacks(snapshot.debuggee.pid or 0))
        except CudaDapError as error:
            label = f"Python's stack can't be read while cuda-gdb holds the process: {error}"
            frame = {"id": self._session.new_handle(), "name": label, "line": 0, "column": 0}
            return {"stackFrames": [{**frame, "presentationHint": "label"}], "totalFrames": 1}
        stack = stacks.get(thread_name, [])
        start, count = arguments.get("startFrame") or 0, arguments.get("levels") or len(stack)
        return {"stackFrames": list(map(self._describe, stack[start : start + count])), "totalFrames": len(stack)}

    def scopes(self, frame_id: int) -> Message:
        reference = self._session.handles.publish(lazy(lambda: self._locals(self.frames[frame_id])))
        return {"scopes": [{"name": "Locals", "variablesReference": reference, "expensive": False}]}

    async def evaluate(self, frame_id: int, expression: str) -> Message:
        """Only the name of a function's local can be answered without Python."""
        frame, name = self.frames[frame_id], expression.strip()
        if frame.function == "<module>" or name not in frame.locals:
            raise CudaDapError(FROZEN_MESSAGE)
        return {"result": await self._value(frame, name), "variablesReference": 0}

    async def _locals(self, frame: PythonFrame) -> list[Node]:
        if frame.function == "<module>":
            return [Node("(no variables)", "A module's variables can be read only at a Python stop.")]
        return [Node(name, await self._value(frame, name)) for name in frame.locals]

    async def _value(self, frame: PythonFrame, name: str) -> str:
        snapshot, text, address = self._session.handles.stop.snapshot, frame.locals[name], frame.addresses[name]
        if not _ARRAY.match(text):
            return await frozen_values.corrected(snapshot, text, address)
        if heading := await frozen_tensors.describe(snapshot, self.tensor_layout, address):
            return f"{heading} (its values {_NEED_PYTHON})"
        return f"{text} (its shape and values {_NEED_PYTHON})"

    def _describe(self, frame: PythonFrame) -> Message:
        sources, id = self._session.sources, self._session.new_handle()
        self.frames[id] = frame
        described = {"id": id, "name": frame.function, "line": sources.line_out(frame.line)}
        if os.path.isabs(frame.file):
            described["source"] = sources.describe(frame.file).wire()
        return {**described, "column": sources.first_column}
