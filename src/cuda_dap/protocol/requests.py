"""The arguments of the standard requests."""

from typing import Any

from pydantic import ConfigDict, Field

from cuda_dap.protocol.model import Model
from cuda_dap.protocol.types import (
    DataBreakpoint,
    FunctionBreakpoint,
    InstructionBreakpoint,
    Source,
    SourceBreakpoint,
    ValueFormat,
)


class NoArguments(Model):
    pass


class InitializeArguments(Model):
    lines_start_at1: bool | None = True
    columns_start_at1: bool | None = True
    path_format: str | None = "path"
    supports_variable_paging: bool | None = False
    supports_run_in_terminal_request: bool | None = False
    supports_progress_reporting: bool | None = False
    supports_invalidated_event: bool | None = False
    supports_memory_event: bool | None = False
    supports_start_debugging_request: bool | None = False


class StartArguments(Model):
    """Launch and attach. The configuration model checks the keys."""

    model_config = ConfigDict(extra="allow")


class RestartArguments(Model):
    arguments: dict[str, Any] | None = None


class DisconnectArguments(Model):
    terminate_debuggee: bool | None = None


class CancelArguments(Model):
    request_id: int | None = None
    progress_id: str | None = None


class SetBreakpointsArguments(Model):
    source: Source
    breakpoints: list[SourceBreakpoint] | None = None
    lines: list[int] | None = None


class SetFunctionBreakpointsArguments(Model):
    breakpoints: list[FunctionBreakpoint] = Field(default_factory=list)


class SetInstructionBreakpointsArguments(Model):
    breakpoints: list[InstructionBreakpoint] = Field(default_factory=list)


class SetDataBreakpointsArguments(Model):
    breakpoints: list[DataBreakpoint] = Field(default_factory=list)


class SetExceptionBreakpointsArguments(Model):
    filters: list[str] = Field(default_factory=list)


class DataBreakpointInfoArguments(Model):
    name: str
    variables_reference: int | None = None
    frame_id: int | None = None


class ThreadArguments(Model):
    thread_id: int


class AnyThreadArguments(Model):
    """Continue and pause act on every thread."""

    thread_id: int | None = None


class StepArguments(ThreadArguments):
    granularity: str | None = None


class StackTraceArguments(ThreadArguments):
    start_frame: int | None = Field(None, ge=0)
    levels: int | None = Field(None, ge=0)


class ScopesArguments(Model):
    frame_id: int


class Formatted(Model):
    format: ValueFormat | None = None

    @property
    def hex(self) -> bool:
        return bool(self.format and self.format.hex)


class VariablesArguments(Formatted):
    variables_reference: int
    filter: str | None = None
    start: int | None = Field(None, ge=0)
    count: int | None = Field(None, ge=0)


class SetVariableArguments(Formatted):
    variables_reference: int
    name: str
    value: str


class SetExpressionArguments(Formatted):
    expression: str
    value: str
    frame_id: int | None = None


class EvaluateArguments(Formatted):
    expression: str
    frame_id: int | None = None
    context: str | None = None


class CompletionsArguments(Model):
    text: str
    column: int
    line: int | None = None
    frame_id: int | None = None


class MemoryArguments(Model):
    memory_reference: str
    offset: int | None = None


class ReadMemoryArguments(MemoryArguments):
    count: int = Field(ge=0)


class WriteMemoryArguments(MemoryArguments):
    data: str
    allow_partial: bool | None = None


class DisassembleArguments(MemoryArguments):
    instruction_offset: int | None = None
    instruction_count: int = Field(ge=0)


class ModulesArguments(Model):
    start_module: int | None = Field(None, ge=0)
    module_count: int | None = Field(None, ge=0)


class SourceArguments(Model):
    source: Source | None = None
    source_reference: int | None = None
