"""What /proc says about a local process."""

import os
from contextlib import suppress
from glob import glob


def pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def exists(pid: int) -> bool:
    """A process exists until its exit status has been collected."""
    return os.path.exists(f"/proc/{pid}")


def read(pid: int, name: str) -> str:
    """Returns the text of /proc/PID/NAME, or an empty string if it can't be read."""
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def status(pid: int) -> dict[str, str]:
    """Returns the fields of /proc/PID/status, or none if there is no such process."""
    fields = {}
    for line in read(pid, "status").splitlines():
        key, _, value = line.partition(":")
        fields[key] = value.strip()
    return fields


def has_signal(mask: str, number: int) -> bool:
    """Whether a hexadecimal signal mask from /proc/PID/status includes the signal."""
    return bool(int(mask or "0", 16) >> (number - 1) & 1)


def ptrace_scope(root: str = "/") -> int:
    """Returns Yama's level: 0 allows attaching, 1 only launching, 2 needs CAP_SYS_PTRACE, and 3 allows nothing."""
    try:
        with open(root + "proc/sys/kernel/yama/ptrace_scope") as file:
            return int(file.read())
    except (OSError, ValueError):
        return 0


def has_started_cuda(pid: int) -> bool:
    """Whether a process has open the device that cuInit opens and NVML doesn't. After a fork, it is of no use."""
    for path in glob(f"/proc/{pid}/fd/*"):
        with suppress(OSError):
            if os.path.basename(os.readlink(path)) == "nvidia-uvm":
                return True
    return False


def waits_for_signals(pid: int) -> bool:
    """Whether the first thread is inside `sigwait`. The signals that it waits for don't show as blocked then."""
    return "sigtimedwait" in read(pid, "wchan")


def catches(pid: int, number: int) -> bool:
    """Whether a process has a handler for a signal, or blocks it in order to take it by `sigwait`."""
    if waits_for_signals(pid):
        return True
    fields = status(pid)
    return any(has_signal(fields.get(mask, ""), number) for mask in ("SigCgt", "SigBlk"))
