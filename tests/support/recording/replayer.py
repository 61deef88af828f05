"""Stands in for cuda-gdb, and says only what the real one said in a recording."""

import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from cuda_dap.mi.spawn import scratch_folder
from support.recording.answers import JOURNAL, RESULT, Answers, NotRecorded, split_token
from support.recording.placeholders import ADAPTER_FILE, Placeholders

UNANSWERED = "unanswered.txt"

_PID = re.compile(r'\bpid="\d+"')
_INTERRUPTED = re.compile(r'\*stopped.*signal-name="SIG(INT|STOP)"')
# It prints a line once it is ready, and one for each interrupt. It ends with its input, and so with the replayer.
_IDLE_PROGRAM = """
import signal, sys
signal.signal(signal.SIGINT, lambda *_: print(flush=True))
print(flush=True)
sys.stdin.read()
"""


class Replayer:
    """Plays the answer to each command.

    The adapter signals and kills the process that cuda-gdb reports. A recorded id could be anybody's process here, so
    the adapter is given `pid` instead.
    """

    def __init__(self, folder, scratch, placeholders, pid):
        self._folder = folder
        self._scratch = scratch
        self._placeholders = placeholders
        self._pid = pid
        self._answers = Answers(folder / JOURNAL)
        self._playing = threading.RLock()
        self._awaiting_interrupt = []

    def answer(self, line):
        token, command = split_token(line)
        with self._playing:
            lines = []
            for entry in self._answers.take(self._placeholders.hide(command)).entries:
                if "output" in entry:
                    lines.append(self._for_this_run(entry["output"], token))
                else:
                    self._write_file(entry, command)
            # A run that the adapter ended with an interrupt must last until the adapter sends it again.
            end = next((index for index, text in enumerate(lines) if _INTERRUPTED.match(text)), len(lines))
            self._awaiting_interrupt += lines[end:]
            _print(lines[:end])
            if command.startswith("-exec-interrupt"):
                self._interrupt()

    def watch_for_signals(self, reports):
        for _ in reports:
            self._interrupt()

    def _interrupt(self):
        with self._playing:
            _print(self._awaiting_interrupt)
            self._awaiting_interrupt = []

    def _for_this_run(self, line, token):
        if RESULT.match(line):
            line = token + split_token(line)[1]
        return _PID.sub(f'pid="{self._pid}"', self._placeholders.fill(line))

    def _write_file(self, entry, command):
        if "written" in entry:
            Path(ADAPTER_FILE.search(command)[0]).write_bytes(bytes.fromhex(entry["written"]))
        else:
            path = self._scratch / entry["cubin"]
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder / entry["copy"], path)


def _print(lines):
    """Writes the lines at once, so that the adapter reads them at once."""
    sys.stdout.buffer.write(os.fsencode("".join(f"{line}\n" for line in lines)))
    sys.stdout.buffer.flush()


def main(folder, paths):
    folder, scratch = Path(folder), Path(scratch_folder(os.getpid(), os.environ))
    program = subprocess.Popen([sys.executable, "-c", _IDLE_PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    program.stdout.readline()
    replayer = Replayer(folder, scratch, Placeholders(scratch=scratch, **paths), program.pid)
    watcher = threading.Thread(target=replayer.watch_for_signals, args=(program.stdout,))
    watcher.start()
    try:
        for line in sys.stdin:
            if line.endswith("-gdb-exit\n"):
                break
            replayer.answer(line.rstrip("\n"))
    except NotRecorded as error:
        (folder / UNANSWERED).write_text(str(error))
    finally:
        program.kill()
        program.wait()
        watcher.join()
