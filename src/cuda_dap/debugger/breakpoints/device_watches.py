"""Data breakpoints on device memory. GPUs have no watchpoints, so rewritten kernels test their own writes."""

from dataclasses import dataclass, field

from cuda_dap.system.plurals import counted

ID_PREFIX = "device:"
UNSEEN_WRITES = "It can't see cudaMemcpy, cudaMemset, or kernels without line information, such as a library's."
_PREPARE = 'Add "checks": ["writes"] to the configuration, and restart.'


@dataclass(frozen=True)
class DeviceWatch:
    """A watched range of global or managed memory."""

    label: str
    address: int
    size: int
    type_name: str  # With its aliases resolved.
    on_host: str | None  # For managed memory, the expression with which cuda-gdb watches the host's writes.

    @property
    def id(self) -> str:
        """What stands in a data breakpoint for the expression that one on host memory has."""
        return f"{ID_PREFIX}{self.address:#x}:{self.size}:{self.label}"


def label_in(id: str) -> str:
    return id.split(":", 3)[-1]


@dataclass
class WriteCoverage:
    """Which of the user's loaded kernels test their writes."""

    impossible: str | None = "Only a program that cuda-dap has launched on this machine can be rewritten."
    prepared: int = 0
    unprepared: int = 0  # They were loaded before anything asked for that.
    failed: int = 0
    unseen_instructions: set[str] = field(default_factory=set)

    @property
    def sees_nothing(self) -> bool:
        return bool(self.unprepared or self.failed) and not self.prepared

    @property
    def caveats(self) -> str:
        sentences = []
        if self.unprepared:
            sentences.append(f"It can't see {counted(self.unprepared, 'kernel')} loaded before it was set. {_PREPARE}")
        if self.failed:
            sentences.append(f"{counted(self.failed, 'kernel')} could not be rewritten; the console says why.")
        if self.unseen_instructions:
            sentences.append(f"It can't see writes by {', '.join(sorted(self.unseen_instructions))}.")
        return " ".join([*sentences, UNSEEN_WRITES])
