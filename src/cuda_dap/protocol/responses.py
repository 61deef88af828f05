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
    breakpoints: list[Breakpoint]


class DataBreakpointInfoBody(Model):
    data_id: str | None
    description: str
    access_types: list[str] | None = None

    def wire(self) -> dict[str, object]:
        return {"dataId": None, **super().wire()}  # The one field whose null has a meaning.


class ContinueBody(Model):
    all_threads_continued: bool = True


class ThreadsBody(Model):
    threads: list[Thread]


class StackTraceBody(Model):
    stack_frames: list[StackFrame]
    total_frames: int | None = None


class ScopesBody(Model):
    scopes: list[Scope]


class VariablesBody(Model):
    variables: list[Variable]


class AssignedBody(Expandable):
    value: str


class EvaluateBody(Expandable):
    result: str


class CompletionsBody(Model):
    targets: list[CompletionItem]


class ReadMemoryBody(Model):
    address: str
    data: str | None = None
    unreadable_bytes: int | None = None


class WriteMemoryBody(Model):
    bytes_written: int


class DisassembleBody(Model):
    instructions: list[DisassembledInstruction]


class ModulesBody(Model):
    modules: list[Module]
    total_modules: int


class LoadedSourcesBody(Model):
    sources: list[Source]


class SourceBody(Model):
    content: str
    mime_type: str | None = None


class ExceptionDetails(Model):
    message: str
    type_name: str


class ExceptionInfoBody(Model):
    exception_id: str
    description: str
    break_mode: str = "always"
    details: ExceptionDetails | None = None
