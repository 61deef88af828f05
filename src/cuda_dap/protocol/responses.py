"""The bodies of the standard responses."""

from cuda_dap.protocol.model import Model
from cuda_dap.protocol.types import (
    Breakpoint,
    CompletionItem,
    DisassembledInstruction,
    Expandable,
    Module,
    Scope,
    Source,
    StackFrame,
    Thread,
    Variable,
)


class BreakpointsBody(Model):
    """The response to each request that sets breakpoints: their states, in the order of the request."""

    breakpoints: list[Breakpoint]


class DataBreakpointInfoBody(Model):
    """The response to `dataBreakpointInfo`. Without a `data_id`, the description says why it can't be watched."""

    data_id: str | None
    description: str
    access_types: list[str] | None = None

    def wire(self) -> dict[str, object]:
        return {"dataId": None, **super().wire()}  # DAP requires this field even when it is null.


class ContinueBody(Model):
    """The response to `continue`, which always resumes every thread."""

    all_threads_continued: bool = True


class ThreadsBody(Model):
    """The response to `threads`."""

    threads: list[Thread]


class StackTraceBody(Model):
    """The response to `stackTrace`: the requested frames, innermost first, and the depth of the whole stack."""

    stack_frames: list[StackFrame]
    total_frames: int | None = None


class ScopesBody(Model):
    """The response to `scopes`."""

    scopes: list[Scope]


class VariablesBody(Model):
    """The response to `variables`."""

    variables: list[Variable]


class AssignedBody(Expandable):
    """The response to `setVariable` and `setExpression`: the value after the assignment."""

    value: str


class EvaluateBody(Expandable):
    """The response to `evaluate`: an expression's value, or a console command's output."""

    result: str


class CompletionsBody(Model):
    """The response to `completions`."""

    targets: list[CompletionItem]


class ReadMemoryBody(Model):
    """The response to `readMemory`: the readable bytes in base64, and how many after them could not be read."""

    address: str
    data: str | None = None
    unreadable_bytes: int | None = None


class WriteMemoryBody(Model):
    """The response to `writeMemory`."""

    bytes_written: int


class DisassembleBody(Model):
    """The response to `disassemble`."""

    instructions: list[DisassembledInstruction]


class ModulesBody(Model):
    """The response to `modules`: the requested part of the list, and the length of the whole list."""

    modules: list[Module]
    total_modules: int


class LoadedSourcesBody(Model):
    """The response to `loadedSources`."""

    sources: list[Source]


class SourceBody(Model):
    """The response to `source`: the text of a file that the editor can't open itself."""

    content: str
    mime_type: str | None = None


class ExceptionDetails(Model):
    """The kind and the full text of an exception or fault."""

    message: str
    type_name: str


class ExceptionInfoBody(Model):
    """The response to `exceptionInfo`: the exception or fault that stopped a thread."""

    exception_id: str
    description: str
    break_mode: str = "always"
    details: ExceptionDetails | None = None

    @classmethod
    def of(cls, name: str, text: str) -> "ExceptionInfoBody":
        return cls(exception_id=name, description=text, details=ExceptionDetails(message=text, type_name=name))
