"""Passes MI between the adapter and the real cuda-gdb, and writes the journal that `answers.py` describes."""

import json
import os
import shutil
import signal
import sys
import threading
from pathlib import Path

from cuda_dap.mi.spawn import scratch_folder
from support.recording.answers import JOURNAL, RESULT, split_token
from support.recording.placeholders import ADAPTER_FILE, Placeholders


class Recorder:
    """Writes each line into the journal before passing it on, so the journal is whole whenever the session ends."""

    def __init__(self, folder, scratch, placeholders):
        self._folder = folder
        self._scratch = scratch
        self._placeholders = placeholders
        self._writing = threading.Lock()
        self._cubins = set()
        self._empty_files = {}  # By token, the adapter's files that a command may be about to fill.

    def pass_commands(self, adapter, gdb):
        with gdb:
            for data in adapter:
                line = os.fsdecode(data).rstrip("\n")
                if (file := ADAPTER_FILE.search(line)) and not os.path.getsize(file[0]):
                    self._empty_files[split_token(line)[0]] = Path(file[0])
                self._note(command=self._placeholders.hide(line))
                gdb.write(data)
                gdb.flush()

    def pass_output(self, gdb, adapter):
        """Holds news of breakpoints back until the run ends, which is how a replay delivers it.

        While a kernel loads, its breakpoints pass through several addresses within milliseconds. Which of them the
        adapter asks about would otherwise depend on timing.
        """
        held, is_running = [], False
        for data in gdb:
            if data.startswith(b"*running"):
                is_running = True
            if is_running and data.startswith(b"=breakpoint-modified"):
                held.append(data)
                continue
            batch = [data]
            if data.startswith((b"*stopped", b"=thread-group-exited")):
                batch, held, is_running = [*held, data], [], False
            for part in batch:
                self._note_output(os.fsdecode(part).rstrip("\n"))
            adapter.write(b"".join(batch))
            adapter.flush()

    def _note_output(self, line):
        result = RESULT.match(line)
        if result and result[1] in self._empty_files:
            self._note(written=self._empty_files.pop(result[1]).read_bytes().hex())
        if line.startswith("*stopped") or (result and result[2] == "connected"):
            self._copy_new_cubins()
        if line.strip() != "(gdb)":
            self._note(output=self._placeholders.hide(line))

    def _copy_new_cubins(self):
        for path in sorted(self._scratch.glob("*/elf.*")):
            if path not in self._cubins and ".sass-" not in path.name:
                self._cubins.add(path)
                name = f"{len(self._cubins)}.cubin"
                shutil.copyfile(path, self._folder / name)
                self._note(cubin=str(path.relative_to(self._scratch)), copy=name)

    def _note(self, **entry):
        with self._writing, open(self._folder / JOURNAL, "a") as journal:
            print(json.dumps(entry), file=journal)


def main(folder, gdb, paths):
    """Becomes cuda-gdb, and records in another process. The adapter finds the scratch folder by our process id."""
    scratch = Path(scratch_folder(os.getpid(), os.environ))
    gdb_input, commands = os.pipe()
    output, gdb_output = os.pipe()
    if os.fork():
        os.wait()
        os.dup2(gdb_input, 0)
        os.dup2(gdb_output, 1)
        os.dup2(gdb_output, 2)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and cuda-gdb would inherit that.
        os.execv(gdb, [gdb, *sys.argv[1:]])
    if os.fork():  # This second fork spares cuda-gdb a child that it doesn't know.
        os._exit(0)
    os.close(gdb_input)
    os.close(gdb_output)
    recorder = Recorder(Path(folder), scratch, Placeholders(scratch=scratch, **paths))
    threading.Thread(target=recorder.pass_commands, args=(sys.stdin.buffer, os.fdopen(commands, "wb"))).start()
    recorder.pass_output(os.fdopen(output, "rb"), sys.stdout.buffer)
    os._exit(0)  # The other thread may still be waiting for a command.
