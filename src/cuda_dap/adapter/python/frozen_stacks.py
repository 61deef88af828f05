"""Shows Python's stacks at a native stop, where debugpy is frozen and py-spy reads them from outside."""

import os

from cuda_dap.adapter.session import Session
from cuda_dap.protocol.framing import Message
from cuda_dap.python.stacks import PythonFrame, read_stacks
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.tree import Node, fixed


class FrozenStacks:
    """Answers `stackTrace` and `scopes` for Python's threads while cuda-gdb holds the process."""

    def __init__(self, session: Session) -> None:
        self.frames: dict[int, PythonFrame] = {}  # By the ids that the client was given at this stop.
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
        variables = fixed(*(Node(name, value) for name, value in self.frames[frame_id].locals.items()))
        reference = self._session.handles.publish(variables)
        return {"scopes": [{"name": "Locals", "variablesReference": reference, "expensive": False}]}

    def _describe(self, frame: PythonFrame) -> Message:
        sources, id = self._session.sources, self._session.new_handle()
        self.frames[id] = frame
        described = {"id": id, "name": frame.function, "line": sources.line_out(frame.line)}
        if os.path.isabs(frame.file):
            described["source"] = sources.describe(frame.file).wire()
        return {**described, "column": sources.first_column}
