"""What is known of each module that the program has loaded."""

from dataclasses import dataclass, field

from cuda_dap.debugger.breakpoints.model import Spec
from cuda_dap.ptx.code import Code
from cuda_dap.ptx.rewrite import Request, Rewritten


@dataclass(eq=False)
class LoadedModule:
    """One image that the driver was given, or that it got a rewritten one for."""

    name: str
    is_opened: bool = False  # A large one without lines is not.
    kernels: list[str] = field(default_factory=list)
    code: Code | None = None  # It is kept only if it has lines.
    request: Request = field(default_factory=Request)
    rewritten: Rewritten | None = None  # None if the driver got the original.
    failure: str | None = None
    conditions: list[Spec] = field(default_factory=list)  # The compiled ones, by their indices.
    # For the other conditions that were set when it loaded: why they are not compiled, or None if it lacks their line.
    left_out: dict[Spec, str | None] = field(default_factory=dict)

    @property
    def checks(self) -> Request:
        """The checks that its kernels really have."""
        return self.request if self.rewritten else Request()
