"""The DAP types that requests, responses and events share."""

from typing import Literal

from cuda_dap.protocol.model import Model


class Source(Model):
    name: str | None = None
    path: str | None = None
    source_reference: int | None = None
    presentation_hint: str | None = None
    origin: str | None = None


class ConditionalBreakpoint(Model):
    condition: str | None = None
    hit_condition: str | None = None


class SourceBreakpoint(ConditionalBreakpoint):
    line: int
    log_message: str | None = None


class FunctionBreakpoint(ConditionalBreakpoint):
    name: str


class InstructionBreakpoint(ConditionalBreakpoint):
    instruction_reference: str
    offset: int | None = None


class DataBreakpoint(ConditionalBreakpoint):
    data_id: str
    access_type: Literal["read", "write", "readWrite"] | None = None


class Breakpoint(Model):
    id: int | None = None
    verified: bool
    message: str | None = None
    reason: Literal["pending", "failed"] | None = None
    source: Source | None = None
    line: int | None = None
    instruction_reference: str | None = None


class Thread(Model):
    id: int
    name: str


class StackFrame(Model):
    id: int
    name: str
    source: Source | None = None
    line: int
    column: int
    instruction_pointer_reference: str | None = None
    presentation_hint: str | None = None


class Scope(Model):
    name: str
    variables_reference: int
    expensive: bool
    presentation_hint: str | None = None


class ValueFormat(Model):
    hex: bool | None = None


class VariablePresentationHint(Model):
    kind: str | None = None
    attributes: list[str] | None = None


class Expandable(Model):
    """What a variable, a watch result and an assignment's result have in common."""

    type: str | None = None
    variables_reference: int = 0
    indexed_variables: int | None = None
    memory_reference: str | None = None
    presentation_hint: VariablePresentationHint | None = None


class Variable(Expandable):
    name: str
    value: str
    evaluate_name: str | None = None


class CompletionItem(Model):
    label: str
    start: int | None = None
    length: int | None = None


class DisassembledInstruction(Model):
    address: str
    instruction: str
    instruction_bytes: str | None = None
    symbol: str | None = None
    location: Source | None = None
    line: int | None = None
    presentation_hint: str | None = None


class Module(Model):
    id: str
    name: str
    path: str | None = None
    symbol_status: str | None = None
    is_optimized: bool | None = None
