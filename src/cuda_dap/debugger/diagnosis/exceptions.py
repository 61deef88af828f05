"""What each of the GPU's exceptions means. It has advice only where that fits every case of the exception."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Cause:
    """Why a fault happened, in words that follow "Cause:", and what to do about it if we know."""

    text: str
    advice: str = ""


@dataclass(frozen=True)
class GpuException:
    """One kind of exception. `code` is its number in a dump, and `name` is cuda-gdb's."""

    code: int
    name: str
    cause: Cause


ASSERT = "Warp Assert"
OVERFLOWED_STACK = Cause(
    "the thread's stack overflowed",
    "Raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, BYTES) before the launch, or recurse less.",
)
_PEER_HAS_LEFT = "Keep every block of a cluster alive until the others are done with it: end with a cluster.sync()."

_TABLE = [
    (0, "Device Unknown Exception", Cause("an error that the driver doesn't classify")),
    (1, "Lane Illegal Address", Cause("a thread's access to an address that is not mapped on the GPU")),
    (2, "Lane User Stack Overflow", OVERFLOWED_STACK),
    (3, "Device Hardware Stack Overflow", Cause("the GPU's own stack of calls and branches overflowed")),
    (4, "Warp Illegal Instruction", Cause("the GPU refused an instruction, or its operands")),
    (5, "Warp Out of range Address", Cause("an access beyond the block's shared memory or the thread's local memory")),
    (
        6,
        "Warp Misaligned Address",
        Cause("an address that is not a multiple of the access size", "Check pointer casts and byte offsets."),
    ),
    (7, "Warp Invalid Address Space", Cause("an access to a memory space that the instruction may not use")),
    (8, "Warp Invalid PC", Cause("a jump or call to an address that holds no device code")),
    (9, "Warp Hardware Stack Overflow", Cause("the warp's own stack of calls and branches overflowed")),
    (10, "Device Illegal Address", Cause("an access to an address that is not mapped, which no warp was blamed for")),
    (11, "Lane Misaligned Address", Cause("a thread's address is not a multiple of the access size")),
    (12, ASSERT, Cause("a device-side assert failed")),
    (13, "Lane Syscall Error", Cause("a call into the driver failed, such as `free` with a bad pointer")),
    (14, "Warp Illegal Address", Cause("an access to an address that is not mapped on the GPU")),
    (15, "Invalid Managed Memory Access", Cause("the host touched managed memory while the GPU had it")),
    (17, "Cluster out of range address", Cause("an access beyond the shared memory of another block in the cluster")),
    (
        18,
        "Cluster target block not present",
        Cause("an access to the shared memory of a block that has exited, or is not in the cluster", _PEER_HAS_LEFT),
    ),
    (19, "Warp Stack Canary", Cause("something overwrote the stack's guard value", "Check writes to local arrays.")),
    (20, "Warp Tensor Memory Access Check", Cause("an access to tensor memory that the block has not allocated")),
    (
        21,
        "Warp Tensor Memory Leak",
        Cause("the block exited without freeing its tensor memory", "Give each tcgen05.alloc its tcgen05.dealloc."),
    ),
    (22, "Warp Call Requires Newer Driver", Cause("a call that this driver doesn't support", "Update the driver.")),
    (23, "Warp Misaligned PC", Cause("a jump or call to an address that is not the start of an instruction")),
    (24, "Warp PC Overflow", Cause("a jump or call to an address beyond the GPU's address space")),
    (25, "Warp Misaligned Register", Cause("an instruction names a group of registers that is not aligned")),
    (26, "Warp Illegal Instruction Encoding", Cause("the bytes that the warp ran are no instruction of this GPU")),
    (27, "Warp Illegal Instruction Parameter", Cause("an instruction was given a value that it doesn't allow")),
    (28, "Warp Out of Range Register", Cause("an instruction names a register beyond those that the warp has")),
    (29, "Warp Illegal Constant Address Access", Cause("a read from an address that is not in constant memory")),
    (30, "Warp MMU Fault", Cause("an access to memory that is not mapped, or doesn't allow that kind of access")),
    (
        31,
        "Warp Barrier Arrival Mismatch",
        Cause(
            "an mbarrier got more arrivals than it expects, or was locked",
            "Compare the count that it was initialised with to the threads that arrive.",
        ),
    ),
    (32, "Warp Shared Memory Issue", Cause("an access to the cluster's shared memory met an uncorrectable error")),
    (33, "Warp API Stack Error", Cause("a thread went past the stack limit that the CUDA API has set")),
    (
        34,
        "Warp Block Not Present",
        Cause("a cluster operation named a block that has exited, or is not in the cluster", _PEER_HAS_LEFT),
    ),
    (35, "Warp User Stack Overflow", OVERFLOWED_STACK),
]
EXCEPTIONS = [GpuException(*row) for row in _TABLE]


def name_of(code: int) -> str:
    return next((each.name for each in EXCEPTIONS if each.code == code), f"CUDA Exception {code}")


def cause_of(name: str) -> Cause | None:
    """Returns what an exception means, or None for one that we don't know. Versions differ in case and hyphens."""
    words = re.findall(r"\w+", name.lower())
    return next((each.cause for each in EXCEPTIONS if each.name.lower().split() == words), None)


def is_misaligned(name: str) -> bool:
    return "Misaligned Address" in name


def is_out_of_range(name: str) -> bool:
    """Whether it is about an address beyond the end of shared or local memory."""
    return "out of range address" in name.lower().replace("-", " ")


def is_unmapped(name: str) -> bool:
    return "Illegal Address" in name or "MMU Fault" in name


def is_wrong_space(name: str) -> bool:
    return "Address Space" in name


def is_about_address(name: str) -> bool:
    return is_misaligned(name) or is_out_of_range(name) or is_unmapped(name) or is_wrong_space(name)
