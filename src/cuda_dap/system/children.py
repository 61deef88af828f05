"""Helper processes that must not outlive their owner."""

import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import anyio
import anyio.to_thread

from cuda_dap.system import procfs

_KILL_ROUNDS = 10


async def wait_for_exit(process: subprocess.Popen[bytes], seconds: float) -> bool:
    """Waits up to `seconds` for the process to end, and returns whether it has."""
    with anyio.move_on_after(seconds):
        while process.poll() is None:
            await anyio.sleep(0.005)
    return process.poll() is not None


async def wait_for_end(process: subprocess.Popen[bytes]) -> None:
    """Waits for a process that may run for hours, without waking meanwhile."""
    with suppress(ChildProcessError):  # Another task has collected its status.
        flags = os.WEXITED | os.WNOWAIT
        await anyio.to_thread.run_sync(os.waitid, os.P_PID, process.pid, flags, abandon_on_cancel=True)
    process.poll()


def _processes() -> Iterator[tuple[int, list[str]]]:
    """Yields each process's id and the fields of its /proc/PID/stat: state, parent, group, session and so on."""
    for pid in procfs.pids():
        if fields := procfs.read(pid, "stat").rpartition(")")[2].split():
            yield pid, fields


def _session(leader: int) -> Iterator[tuple[int, list[str]]]:
    return ((pid, fields) for pid, fields in _processes() if fields[3] == str(leader))


def session_members(leader: int) -> list[int]:
    """Returns the processes in the session that `leader` started.

    This is safe after the leader has ended, because Linux doesn't use its id again while the session has members.
    """
    return [pid for pid, _ in _session(leader)]


def started_in_session(leader: int, since: float) -> list[int]:
    """Returns the live members of a session that have started since a time of CLOCK_BOOTTIME."""
    ticks = int(since * os.sysconf("SC_CLK_TCK"))
    return [pid for pid, fields in _session(leader) if pid != leader and fields[0] != "Z" and int(fields[19]) >= ticks]


def descendants(pid: int) -> list[int]:
    children: dict[str, list[int]] = {}
    for child, fields in _processes():
        children.setdefault(fields[1], []).append(child)
    family = list(children.get(str(pid), ()))
    for member in family:
        family += children.get(str(member), ())
    return family


def send_signal(pids: Iterable[int], number: int = signal.SIGKILL) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)


def kill_all(find: Callable[[], Iterable[int]]) -> bool:
    """Kills the processes that `find` lists, and returns whether there were any.

    A process can fork between the listing and its signal, but not afterwards, so the listing is repeated until it shows
    no new one. The rounds are limited, because a process that isn't listed may keep starting new ones.
    """
    killed: set[int] = set()
    for _ in range(_KILL_ROUNDS):
        new = set(find()) - killed
        if not new:
            break
        send_signal(new)
        killed |= new
    return bool(killed)


async def end_family(process: subprocess.Popen[bytes], grace: float = 0) -> None:
    """Ends a child and whatever it started. With `grace`, it gets SIGTERM and that many seconds to exit first."""
    with anyio.CancelScope(shield=True):
        family = descendants(process.pid) if process.poll() is None else []
        if grace:
            process.terminate()
            await wait_for_exit(process, grace)
        process.kill()
        send_signal(family)
        kill_all(lambda: session_members(process.pid))  # This finds the orphans, whose parent has ended already.
        await wait_for_exit(process, 1)


async def capture(
    command: Sequence[str], seconds: float, cwd: str | None = None, env: Mapping[str, str] | None = None
) -> str | None:
    """Runs a command and returns its output, or None if it is missing, fails or takes too long."""
    with anyio.move_on_after(seconds), suppress(OSError):
        done = await anyio.run_process(command, stdin=subprocess.DEVNULL, cwd=cwd, env=env, check=False)
        return done.stdout.decode(errors="replace") if done.returncode == 0 else None
    return None
