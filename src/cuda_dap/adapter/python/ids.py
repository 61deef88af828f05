"""Gives debugpy's threads, frames, variables and sources ids that can't collide with the native debugger's."""

from typing import Any

from cuda_dap.adapter.session import Session
from cuda_dap.adapter.threads import FIRST_GPU_ID
from cuda_dap.protocol.framing import Message

THREAD_OFFSET = FIRST_GPU_ID // 2  # Python's threads lie between host threads and GPU threads.
SOURCE_OFFSET = 1_000_000

_HANDLE_KEYS = ("frameId", "variablesReference")


def is_python_thread(id: object) -> bool:
    return isinstance(id, int) and THREAD_OFFSET < id < FIRST_GPU_ID


class PythonIds:
    """The frame and variable ids of one Python stop, as the client knows them and as debugpy does."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._debugpy_ids: dict[int, int] = {}
        self._frame_of: dict[int, int | None] = {}

    def clear(self) -> None:
        self._debugpy_ids.clear()
        self._frame_of.clear()

    def are_used_in(self, arguments: Message) -> bool:
        return any(arguments.get(key) in self._debugpy_ids for key in _HANDLE_KEYS)

    def for_debugpy(self, arguments: Message) -> Message:
        return {**arguments, **{key: self._debugpy_ids[arguments[key]] for key in _HANDLE_KEYS if arguments.get(key)}}

    def frame_of(self, arguments: Message) -> int | None:
        """Returns debugpy's id of the frame that a client's request is about."""
        frame = self._debugpy_ids.get(arguments.get("frameId", 0))
        return frame or self._frame_of.get(arguments.get("variablesReference", 0))

    def for_client(self, value: Any, frame: int | None, key: str = "") -> Any:
        """Returns a response's body, or its part under `key`, with ids and paths as the client must see them."""
        if isinstance(value, list):
            return [self.for_client(item, frame, key) for item in value]
        if not isinstance(value, dict):
            return value
        translated = {name: self.for_client(item, frame, name) for name, item in value.items() if item is not None}
        if value.get("variablesReference"):
            translated["variablesReference"] = self._new_id(value["variablesReference"], frame)
        if key == "stackFrames" and value.get("id"):
            translated["id"] = self._new_id(value["id"], frame)
        if value.get("sourceReference"):
            translated["sourceReference"] += SOURCE_OFFSET
        elif key == "source" and value.get("path"):
            translated["path"] = self._session.sources.describe(value["path"]).path
        return translated

    def _new_id(self, debugpy_id: int, frame: int | None) -> int:
        id = self._session.new_handle()
        self._debugpy_ids[id], self._frame_of[id] = debugpy_id, frame
        return id
