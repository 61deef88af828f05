"""Finds the recorded answer to a command.

The journal has one JSON object on each line, in the order in which things happened:

- `{"command": LINE}`: the adapter sent a command.
- `{"output": LINE}`: cuda-gdb printed a line.
- `{"written": HEX}`: cuda-gdb wrote these bytes into the file that its command names.
- `{"cubin": PATH, "copy": NAME}`: cuda-gdb put a cubin into its scratch folder. The recording has it as NAME.

An answer is found by the number of resumes so far, the selected thread and frame, and the command. So the adapter may
ask in another order, or ask less, but it never gets a value of another thread or of another stop. Commands that
create numbered objects in cuda-gdb match only while their numbers do.
"""

import json
import re
from collections import deque
from dataclasses import dataclass, field

JOURNAL = "mi.jsonl"
RESULT = re.compile(r"(\d+)\^(\w+)")

_GPU_THREAD = re.compile(r'kernel="(\d+)".*?blockIdx="(.*?)",threadIdx="(.*?)"')
_HOST_THREAD = re.compile(r'thread-id="(\d+)"')
# The selection has no bearing on these, and the adapter sends them under whichever happens to hold.
_ANY_SELECTION = re.compile(
    r"-(gdb-|break-|exec-interrupt|var-delete|thread-select|cuda-focus-switch kernel|cuda-info-(kernels|devices))"
    r'|.*("info (symbol|line|scope|proc) |"disassemble 0x|@ADDRESS@)'
)


class NotRecorded(Exception):
    """The recording has no answer to a command."""


@dataclass
class Exchange:
    """A command and the journal's entries that answer it. Those of a resume reach to the next halt."""

    command: str
    entries: list[dict[str, str]] = field(default_factory=list)

    @property
    def lines(self):
        return [entry["output"] for entry in self.entries if "output" in entry]


@dataclass
class Position:
    """How far the program has run, and what cuda-gdb has selected."""

    resumes: int = 0
    thread: str = "no thread"
    frame: str = "0"

    def key(self, command):
        if _ANY_SELECTION.match(command):
            return self.resumes, command
        return self.resumes, self.thread, self.frame, command

    def move_past(self, exchange):
        for line in exchange.lines:
            if line.startswith("*stopped"):
                self.resumes += 1
                self._select(line)
            elif (result := RESULT.match(line)) and result[2] == "done":
                self._follow_selection(exchange.command, line)

    def _follow_selection(self, command, result):
        if command.startswith("-stack-select-frame"):
            self.frame = command.split()[-1]
        elif command.startswith(("-thread-select", "-cuda-focus-")):
            self._select(result)

    def _select(self, line):
        if gpu := _GPU_THREAD.search(line):
            self.thread, self.frame = "kernel {} block {} thread {}".format(*gpu.groups()), "0"
        elif host := _HOST_THREAD.search(line):
            self.thread, self.frame = f"host thread {host[1]}", "0"


def split_token(line):
    """Returns an MI command's leading number, and the rest."""
    return re.fullmatch(r"(\d*)(.*)", line).groups()


class _Sorter:
    """Sorts a journal's entries into exchanges. Commands are sent in batches, and also while the program runs."""

    def __init__(self):
        self.exchanges = {}  # By token.
        self._unanswered = {}  # By token, oldest first.
        self._last_answered = Exchange("")  # Nobody needs what cuda-gdb prints before the first command.
        self._running = None  # The exchange that resumed the program, until it halts.

    def add(self, entry):
        if "command" in entry:
            token, command = split_token(entry["command"])
            self.exchanges[token] = self._unanswered[token] = Exchange(command)
            return
        line = entry.get("output", "")
        owner = self._owner(line, is_news=line.startswith(("*", "=")) or "cubin" in entry)
        owner.entries.append(entry)
        if line.startswith("*running") or re.match(r"\d+\^running", line):
            self._running = owner
        elif line.startswith("*stopped"):
            self._running = None

    def _owner(self, line, is_news):
        if result := RESULT.match(line):
            self._unanswered.pop(result[1], None)  # A resume that fails can get both `^running` and `^error`.
            self._last_answered = self.exchanges[result[1]]
            return self._last_answered
        if self._running and is_news:
            return self._running
        return next(iter(self._unanswered.values()), self._running or self._last_answered)


class Answers:
    """A journal's answers. A command that was repeated gets them in order, and then the last one again."""

    def __init__(self, journal):
        sorter = _Sorter()
        for line in journal.read_text().splitlines():
            sorter.add(json.loads(line))
        self._by_key = {}
        position = Position()
        for exchange in sorter.exchanges.values():
            self._by_key.setdefault(position.key(exchange.command), deque()).append(exchange)
            position.move_past(exchange)
        self._position = Position()

    def take(self, command):
        at = self._position
        recorded = self._by_key.get(at.key(command))
        if not recorded:
            raise NotRecorded(f"{command}\n(after {at.resumes} resumes, in frame {at.frame} of {at.thread})")
        exchange = recorded.popleft() if len(recorded) > 1 else recorded[0]
        at.move_past(exchange)
        return exchange
