"""The memory through which a rewritten kernel and the debugger talk.

A thread that has something to report fills in a *note* in its local memory, and traps. Each loaded copy of a module
has a *control block* in global memory, in which the debugger switches checks on and off.

cuda-gdb reports one of all the warps that have trapped, and resuming takes every one of them past its trap. So a
thread traps again and again until the debugger has answered. That way no report is ever lost.
"""

from enum import IntEnum

from cuda_dap.system import limits

NOTE_MARK = 0x6E6F7465_0DA9C0DA  # A note starts with this only while its thread is reporting.


class Note(IntEnum):
    """The offsets in a note."""

    MARK = 0
    CONTROL = 8  # The address of the control block.
    REASON = 16
    SUBJECT = 20  # A float's tag, or the index of a condition.
    ANSWER = 24
    LANES = 28  # The lanes for which a condition holds, or is undecided.
    ADDRESS = 32  # What was written, or what a condition needs to read.
    BYTE_COUNT = 40
    IS_ATOMIC = 44
    MODE = 48  # That of the condition, as the thread saw it.
    OLD_BYTES = 64
    NEW_BYTES = 96
    ORIGIN = 128  # The tag of the thread's latest bad float, whose operands follow.
    OPERANDS = 136
    SIZE = 160


WIDEST_STORE = 32
OPERAND_BYTES = 8


class Reason(IntEnum):
    """Why a thread has trapped."""

    FLOAT = 1
    WRITE = 2
    CONDITION_HOLDS = 3
    UNDECIDED = 4  # A condition needs memory that is not known to be readable, or divides by zero.
    WHO_COUNTS = 5  # A hit count is in the mode ASK.
    NEW_COPY = 6  # This copy of the module has not been told what is watched.


class Answer(IntEnum):
    """What the debugger writes into a note."""

    NONE = 0
    GO_ON = 1
    CONDITION_HOLDS = 2


MOST_WATCHES = limits.DEVICE_WATCHES
MOST_READABLE_RANGES = 16
MOST_CONDITIONS = 32
RANGE_BYTES = 16  # A start and a size.
CONDITION_BYTES = 24


class Control(IntEnum):
    """The offsets in a control block."""

    MODULE_ID = 0
    LOOKUPS = 8  # Changing this makes the warps try again that wait for an address to become known.
    IS_KNOWN = 12  # Zero until the debugger has first written to this copy.
    TURN = 16  # The first warp to ask about that sets this.
    WATCHED_SPAN = 32  # One range around all watched ones, so that a store needs only one test.
    WATCHES = 48
    READABLE = WATCHES + MOST_WATCHES * RANGE_BYTES
    CONDITIONS = READABLE + MOST_READABLE_RANGES * RANGE_BYTES
    SILENCED = CONDITIONS + MOST_CONDITIONS * CONDITION_BYTES  # A byte for each tag, which is set to skip it.


class ConditionField(IntEnum):
    """The offsets in a condition's part of the control block."""

    MODE = 0
    ROUND = 4  # Changing this lets all warps that wait at the condition go on.
    COUNT = 8
    TURN = 16  # The first warp to ask who counts sets this.


class Mode(IntEnum):
    """What a kernel does with a breakpoint's condition."""

    OFF = 0
    REPORT = 1  # Trap wherever it holds.
    COUNT = 2  # Count where it holds, and trap where the count meets the hit count.
    ASK = 3  # Have the debugger choose, because only one copy of one module can keep the count.
