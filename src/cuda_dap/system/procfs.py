"""What /proc says about a local process."""

import os


def pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def read(pid: int, name: str) -> str:
    """The text of /proc/PID/NAME, or nothing if it can't be read."""
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def status(pid: int) -> dict[str, str]:
    return {key: value.strip() for key, _, value in (line.partition(":") for line in read(pid, "status").splitlines())}


def has_signal(mask: str, number: int) -> bool:
    return bool(int(mask or "0", 16) >> (number - 1) & 1)


def ptrace_scope(root: str = "/") -> int:
    """Yama's level: 0 allows attaching, 1 only launching, 2 only with CAP_SYS_PTRACE, 3 nothing."""
    try:
        with open(root + "proc/sys/kernel/yama/ptrace_scope") as file:
            return int(file.read())
    except (OSError, ValueError):
        return 0
