"""What examining a trap gives."""

from dataclasses import dataclass

from cuda_dap.debugger.stop import Stop


@dataclass(frozen=True)
class Trap:
    """A trap of ours, and the stop that it calls for, if any."""

    stop: Stop | None
