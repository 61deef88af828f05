"""Reads the 64 bits of an mbarrier, which is also what a `cuda::barrier` in shared memory is.

NVIDIA doesn't document them. This is the layout on an H100, where each count is kept negated:

    63: phase    62-43: arrivals owed    42: locked    41-21: bytes owed    20-1: arrivals in each phase
"""

from dataclasses import dataclass

from cuda_dap.system.plurals import counted

_COUNT_BITS, _BYTES_BITS = 20, 21
_MOST_THREADS = 16 * 1024  # Those of the largest cluster.


@dataclass(frozen=True)
class Mbarrier:
    """An mbarrier's state. Its phase ends when it is owed neither arrivals nor bytes."""

    phase: int  # Only its parity is kept.
    expected_arrivals: int
    owed_arrivals: int
    owed_bytes: int  # It is negative if more have come than were expected.

    def __str__(self) -> str:
        arrivals = f"{self.owed_arrivals:,} of {counted(self.expected_arrivals, 'arrival')}"
        if self.owed_bytes < 0:
            return f"phase {self.phase}, {arrivals} still owed, {counted(-self.owed_bytes, 'byte')} more than expected"
        return f"phase {self.phase}, {arrivals} and {counted(self.owed_bytes, 'byte')} still owed"


def decode(bits: int) -> Mbarrier | None:
    """Returns the state, or None if no mbarrier that is in use has these bits."""
    expected, arrivals = (-(bits >> first) % (1 << _COUNT_BITS) for first in (1, 43))
    half = 1 << _BYTES_BITS - 1
    owed_bytes = (half - (bits >> 21)) % (1 << _BYTES_BITS) - half
    is_locked = bits >> 42 & 1
    has_valid_counts = arrivals <= expected and 0 < expected <= _MOST_THREADS and (arrivals or owed_bytes)
    if is_locked or bits & 1 or not has_valid_counts:
        return None
    return Mbarrier(bits >> 63 & 1, expected, arrivals, owed_bytes)
