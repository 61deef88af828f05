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
    """The arguments of a request that takes none."""


class InitializeArguments(Model):
    """The arguments of `initialize`: how the client counts lines and columns, and what it supports."""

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
    """The arguments of `launch` and `attach`. Any key passes here, because `Config` checks them later."""

    model_config = ConfigDict(extra="allow")


class RestartArguments(Model):
    """The arguments of `restart`, which may bring a newer launch configuration."""

    arguments: dict[str, Any] | None = None


class DisconnectArguments(Model):
    """The arguments of `disconnect`: whether the program should end with the session."""

    terminate_debuggee: bool | None = None


class CancelArguments(Model):
    """The arguments of `cancel`: the request or the progress report to give up."""

    request_id: int | None = None
    progress_id: str | None = None


class SetBreakpointsArguments(Model):
    """The arguments of `setBreakpoints`: all breakpoints of one file. `lines` is DAP's older form."""

    source: Source
    breakpoints: list[SourceBreakpoint] | None = None
    lines: list[int] | None = None


class SetFunctionBreakpointsArguments(Model):
    """The arguments of `setFunctionBreakpoints`: a list that replaces the previous one."""

    breakpoints: list[FunctionBreakpoint] = Field(default_factory=list)


class SetInstructionBreakpointsArguments(Model):
    """The arguments of `setInstructionBreakpoints`: a list that replaces the previous one."""

    breakpoints: list[InstructionBreakpoint] = Field(default_factory=list)


class SetDataBreakpointsArguments(Model):
    """The arguments of `setDataBreakpoints`: a list that replaces the previous one."""

    breakpoints: list[DataBreakpoint] = Field(default_factory=list)


class SetExceptionBreakpointsArguments(Model):
    """The arguments of `setExceptionBreakpoints`: the names of the filters that are switched on."""

    filters: list[str] = Field(default_factory=list)


class DataBreakpointInfoArguments(Model):
    """The arguments of `dataBreakpointInfo`: a child of a variable by its name, or an expression in a frame."""

    name: str
    variables_reference: int | None = None
    frame_id: int | None = None


class ThreadArguments(Model):
    """The arguments of a request about one thread."""

    thread_id: int


class AnyThreadArguments(Model):
    """The arguments of `continue` and `pause`. They act on every thread, so the id is optional."""

    thread_id: int | None = None


class StepArguments(ThreadArguments):
    """The arguments of `next`, `stepIn` and `stepOut`. A step is one line, unless `granularity` is `instruction`."""

    granularity: str | None = None


class StackTraceArguments(ThreadArguments):
    """The arguments of `stackTrace`: a thread, and the range of its frames to return."""

    start_frame: int | None = Field(None, ge=0)
    levels: int | None = Field(None, ge=0)


class ScopesArguments(Model):
    """The arguments of `scopes`: the frame whose groups of variables to list."""

    frame_id: int


class Formatted(Model):
    """The base of the arguments that can ask for values in hexadecimal."""

    format: ValueFormat | None = None

    @property
    def hex(self) -> bool:
        return bool(self.format and self.format.hex)


class VariablesArguments(Formatted):
    """The arguments of `variables`: a scope or variable, and the range of its children to return."""

    variables_reference: int
    filter: str | None = None
    start: int | None = Field(None, ge=0)
    count: int | None = Field(None, ge=0)


class SetVariableArguments(Formatted):
    """The arguments of `setVariable`: a child of a scope or variable, and its new value."""

    variables_reference: int
    name: str
    value: str


class SetExpressionArguments(Formatted):
    """The arguments of `setExpression`: an expression to assign to, and its new value."""

    expression: str
    value: str
    frame_id: int | None = None


class EvaluateArguments(Formatted):
    """The arguments of `evaluate`. `context` says where the text comes from, such as `watch`, `hover` or `repl`."""

    expression: str
    frame_id: int | None = None
    context: str | None = None


class CompletionsArguments(Model):
    """The arguments of `completions`: the text typed in the console, and the position of the cursor."""

    text: str
    column: int
    line: int | None = None
    frame_id: int | None = None


class MemoryArguments(Model):
    """The base of the arguments that name an address, as a memory reference and an offset in bytes."""

    memory_reference: str
    offset: int | None = None


class ReadMemoryArguments(MemoryArguments):
    """The arguments of `readMemory`: an address and a number of bytes."""

    count: int = Field(ge=0)


class WriteMemoryArguments(MemoryArguments):
    """The arguments of `writeMemory`: an address and the bytes to write there, in base64."""

    data: str
    allow_partial: bool | None = None


class DisassembleArguments(MemoryArguments):
    """The arguments of `disassemble`: an address, and a range of instructions counted from it."""

    instruction_offset: int | None = None
    instruction_count: int = Field(ge=0)


class ModulesArguments(Model):
    """The arguments of `modules`: the range of the list to return."""

    start_module: int | None = Field(None, ge=0)
    module_count: int | None = Field(None, ge=0)


class SourceArguments(Model):
    """The arguments of `source`: the file whose text the client wants."""

    source: Source | None = None
    source_reference: int | None = None
