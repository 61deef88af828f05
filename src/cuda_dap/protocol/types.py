"""The DAP types that requests, responses and events share."""

from typing import Literal

from cuda_dap.protocol.model import Model


class Source(Model):
    """A source file. If it has a `source_reference`, the client fetches its text with the `source` request."""

    name: str | None = None
    path: str | None = None
    source_reference: int | None = None
    presentation_hint: str | None = None
    origin: str | None = None
    sources: "list[Source] | None" = None  # For a missing file, the several files that have its name.


class ConditionalBreakpoint(Model):
    """The options that every kind of requested breakpoint has."""

    condition: str | None = None
    hit_condition: str | None = None


class SourceBreakpoint(ConditionalBreakpoint):
    """A breakpoint that the client wants on a line. With a `log_message`, it prints and doesn't stop."""

    line: int
    log_message: str | None = None


class FunctionBreakpoint(ConditionalBreakpoint):
    """A breakpoint that the client wants at the start of a function."""

    name: str


class InstructionBreakpoint(ConditionalBreakpoint):
    """A breakpoint that the client wants at an address, plus `offset` bytes."""

    instruction_reference: str
    offset: int | None = None


class DataBreakpoint(ConditionalBreakpoint):
    """A breakpoint that the client wants on access to memory. `dataBreakpointInfo` gave it the `data_id`."""

    data_id: str
    access_type: Literal["read", "write", "readWrite"] | None = None


class Breakpoint(Model):
    """The state of a breakpoint as we report it: where it is bound, or why it is not."""

    id: int | None = None
    verified: bool
    message: str | None = None
    reason: Literal["pending", "failed"] | None = None
    source: Source | None = None
    line: int | None = None
    instruction_reference: str | None = None


class Thread(Model):
    """An entry of the editor's thread list."""

    id: int
    name: str


class StackFrame(Model):
    """An entry of the editor's call stack."""

    id: int
    name: str
    source: Source | None = None
    line: int
    column: int
    instruction_pointer_reference: str | None = None
    presentation_hint: str | None = None


class Scope(Model):
    """A group of a frame's variables, such as its locals or its registers."""

    name: str
    variables_reference: int
    expensive: bool
    presentation_hint: str | None = None


class ValueFormat(Model):
    """How the client wants values written."""

    hex: bool | None = None


class VariablePresentationHint(Model):
    """How the client should show a variable, for example as read-only."""

    kind: str | None = None
    attributes: list[str] | None = None


class Expandable(Model):
    """What a variable, a watch result and an assignment's result have in common."""

    type: str | None = None
    variables_reference: int = 0
    named_variables: int | None = None
    indexed_variables: int | None = None
    memory_reference: str | None = None
    presentation_hint: VariablePresentationHint | None = None


class Variable(Expandable):
    """A row of the editor's variables view."""

    name: str
    value: str
    evaluate_name: str | None = None


class CompletionItem(Model):
    """A suggestion for the console, and the part of the typed text that it replaces."""

    label: str
    start: int | None = None
    length: int | None = None


class DisassembledInstruction(Model):
    """A row of the editor's disassembly view."""

    address: str
    instruction: str
    instruction_bytes: str | None = None
    symbol: str | None = None
    location: Source | None = None
    line: int | None = None
    presentation_hint: str | None = None


class Module(Model):
    """An executable, a library or a cubin that the program has loaded."""

    id: str
    name: str
    path: str | None = None
    symbol_status: str | None = None
    is_optimized: bool | None = None
