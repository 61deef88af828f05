"""Starts the session of a recorded test: live if it is being recorded, and from its recording otherwise."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from cuda_dap.system.toolchain import find_tool
from support.client import TIMEOUT, Client
from support.programs import PROGRAMS, RECORDED_IN, ROOT
from support.recording.replayer import UNANSWERED

RECORDINGS = ROOT / "tests" / "recordings"
IS_RECORDING = os.environ.get("CUDA_DAP_TEST_RECORD") == "1"

_HOW_TO_RECORD = "on a machine with a GPU: CUDA_DAP_TEST_RECORD=1 scripts/test -n 0 tests/with_recordings"


class RecordedClient(Client):
    """A client whose launches go to a session's program and debugger."""

    def __init__(self, session):
        self._session = session
        # The adapter looks for cuobjdump and cuda-gdbserver beside its debugger, and then in PATH.
        super().__init__("/absent", env={"PATH": f"{Path(session.gdb).parent}:{os.environ['PATH']}"})

    def configure(self, request="launch", **config):
        return super().configure(request, **{**self._session.configuration(), **config})

    def send(self, command, /, **arguments):
        self._let_the_adapter_finish()
        return super().send(command, **arguments)

    def hang_up(self):
        self._let_the_adapter_finish()
        super().hang_up()

    def wait(self, find, what, timeout=TIMEOUT):
        def find_or_fail():
            self._session.fail_if_unanswered()
            return find()

        return super().wait(find_or_fail, what, timeout)

    def _let_the_adapter_finish(self):
        """The adapter reads ahead at a stop. A request that cut this short would leave gaps in the recording."""
        time.sleep(0.3 if self._session.is_live else 0.03)


class Session:
    """One run of a recorded test in an empty folder. A live run that passes writes `archive`, and others read it."""

    def __init__(self, archive, folder, gdb, is_live):
        self.gdb = gdb
        self.is_live = is_live
        self._archive = archive
        self._folder = folder
        self._recording = folder / "recording"
        self._program = folder / "program"
        self._paths = {"folder": str(folder), "checkout": str(ROOT), "toolkit": str(Path(gdb).parents[1])}

    @contextmanager
    def client(self, source, sanitizer=False, flags=("-G", "-arch=native")):
        """Yields a client for a file of tests/programs. With `sanitizer`, compute-sanitizer is what gets recorded."""
        self._recording.mkdir(parents=True)
        if self.is_live:
            self._build(source, flags)
        else:
            self._unpack()
        if sanitizer:
            self._stand_in_for_sanitizer()
        else:
            self._stand_in_for_gdb()
        with closing(RecordedClient(self)) as client:
            yield client
        self.fail_if_unanswered()
        if self.is_live:
            self._pack()

    def configuration(self):
        return {
            "program": str(self._program),
            "debuggerPath": str(self._folder / "cuda-gdb"),
            "cwd": str(self._folder),
            "instrument": "never",  # A test of the checks inside kernels says otherwise.
            "sourceFileMap": {RECORDED_IN: str(PROGRAMS)},
        }

    def fail_if_unanswered(self):
        if (note := self._recording / UNANSWERED).exists():
            problem = f"{self._archive.name} has no answer to:\n{note.read_text()}"
            pytest.fail(f"{problem}\nIf the adapter is right to ask this, record again {_HOW_TO_RECORD}", pytrace=False)

    def _build(self, source, flags):
        """Builds the program, and keeps the part that the adapter reads by itself, since a replay has no nvcc."""
        if source.endswith(".cu"):
            # Device code holds the folder that it was built in, and nvcc has no option to change that.
            shutil.copytree(PROGRAMS, RECORDED_IN, dirs_exist_ok=True)
            command, folder = [find_tool("nvcc"), "-g", *flags], RECORDED_IN
        else:
            command, folder = ["g++", "-g", "-pthread", f"-fdebug-prefix-map={PROGRAMS}={RECORDED_IN}"], PROGRAMS
        subprocess.run([*command, source, "-o", self._program], cwd=folder, check=True)
        only_device_code = ["objcopy", "--strip-all", "--only-section=.nv_fatbin", "--only-section=.nvFatBinSegment"]
        subprocess.run([*only_device_code, self._program, self._recording / "program"], check=True, capture_output=True)

    def _stand_in_for_gdb(self):
        if self.is_live:
            self._write_launcher("cuda-gdb", "recorder", "main", self.gdb)
        else:
            self._write_launcher("cuda-gdb", "replayer", "main")

    def _stand_in_for_sanitizer(self):
        """The adapter looks for compute-sanitizer beside cuda-gdb first. The real cuda-gdb opens the dump."""
        self._write_script("cuda-gdb", [self.gdb])
        if self.is_live:
            real = find_tool("compute-sanitizer", beside=self.gdb)
            assert real, "Recording this test needs compute-sanitizer."
            self._write_launcher("compute-sanitizer", "sanitizer", "record", real)
        else:
            self._write_launcher("compute-sanitizer", "sanitizer", "replay")

    def _write_launcher(self, name, module, function, *arguments):
        """Writes an executable that calls a function of this package."""
        code = [
            f"import sys; sys.path.insert(0, {str(ROOT / 'tests')!r})",
            f"from support.recording.{module} import {function}",
            f"{function}{(str(self._recording), *arguments, self._paths)!r}",
        ]
        self._write_script(name, [sys.executable, "-c", "\n".join(code)])

    def _write_script(self, name, command):
        (self._folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (self._folder / name).chmod(0o755)

    def _pack(self):
        self._archive.parent.mkdir(exist_ok=True)
        with tarfile.open(self._archive, "w:xz") as archive:
            for path in sorted(self._recording.iterdir()):
                member = tarfile.TarInfo(path.name)  # Unlike `archive.add`, this leaves out the owner and the time.
                member.size = path.stat().st_size
                with open(path, "rb") as file:
                    archive.addfile(member, file)

    def _unpack(self):
        if not self._archive.exists():
            pytest.fail(f"There is no recording {self._archive.name}. Record it {_HOW_TO_RECORD}", pytrace=False)
        with tarfile.open(self._archive) as archive:
            for member in archive:
                (self._recording / Path(member.name).name).write_bytes(archive.extractfile(member).read())
        shutil.copyfile(self._recording / "program", self._program)
        self._program.chmod(0o755)
