"""A device fault, and its explanation in words."""

from dataclasses import dataclass, field

from cuda_dap.binary.sass import Access, Instruction
from cuda_dap.debugger.coords import GpuThread, RecordedThread
from cuda_dap.debugger.diagnosis.exceptions import Cause, is_about_address
from cuda_dap.debugger.state.frame_model import Corrections, Frame, at_line_of
from cuda_dap.system.plurals import counted

TRAP = "Trap"
STACK_OVERFLOW = "Stack Overflow"
SANITIZER = "Invalid Memory Access"

_MEMCHECK = 'Run with `"checks": ["memory"]`, which is compute-sanitizer\'s memcheck, to get the exact thread.'
_NO_LINES = "The kernel has no line information. Build with -lineinfo, which costs no speed, or -G."


@dataclass(frozen=True)
class Fault:
    """A device fault, with all that is known of where it happened and who caused it."""

    name: str
    kernel: str
    focus: GpuThread | RecordedThread  # It is only a record if the warp has exited.
    warp: list[GpuThread]
    pc: int
    cause: Cause | None = None
    guilty: list[GpuThread] = field(default_factory=list)  # Empty unless known for certain.
    address: int | None = None
    likely_address: int | None = None  # That of the first suspect, if it was worked out again and is bad.
    access: Access | None = None
    instruction: Instruction | None = None
    doubt: str = ""  # Why no thread is known.
    suspects: dict[GpuThread, str] = field(default_factory=dict)
    frame: Frame | None = None  # The innermost of the user's own.
    notes: tuple[str, ...] = ()  # More that is known, in whole sentences.
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def headline(self) -> str:
        text = f"{self.name}{at_line_of(self.frame)} in kernel {self.kernel}"
        if self.guilty:
            return f"{text}, {self.guilty[0]}"
        return f"{text}, block {self.focus.block}" if isinstance(self.focus, GpuThread) else text

    @property
    def details(self) -> list[str]:
        lines = [f"Cause: {self.cause.text}."] if self.cause else []
        if self.access and self.instruction:
            size = f" of {counted(self.access.size, 'byte')}" if self.access.size else ""
            at = "" if self.address is None else f" at address {self.address:#x}"
            lines.append(f"Access: {self.access.verb}{size}{at} (`{self.instruction.text}`).")
        lines += [*self.notes, *self._who()]
        if not (self.frame and self.frame.file) and self.pc and not self._is_in_library:
            lines.append(_NO_LINES)
        needs_memcheck = is_about_address(self.name) and not self.guilty
        steps = [self.cause.advice if self.cause else "", _MEMCHECK if needs_memcheck else ""]
        if any(steps):
            lines.append(f"Next: {' '.join(filter(None, steps))}")
        return lines

    @property
    def explanation(self) -> str:
        return "\n".join([f"{self.headline}.", *self.details])

    @property
    def _is_in_library(self) -> bool:
        """Whether it is in one of PyTorch's own kernels, which the user can't be asked to build again."""
        return "at::native::" in self.kernel

    def _who(self) -> list[str]:
        if self.guilty:
            return [f"{len(self.guilty)} threads of this warp did so; the first is shown."] if self.guilty[1:] else []
        if not self.warp:
            return [f"No block or thread is known: {self.doubt}."]
        return [
            f"Only the warp is known (threads {self.warp[0].thread} to {self.warp[-1].thread}): {self.doubt}.",
            *(f"Suspect: thread {thread.thread}, where {why}." for thread, why in self.suspects.items()),
        ]
