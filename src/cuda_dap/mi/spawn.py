"""Starts cuda-gdb. Imports little, so that it can run before the rest of the adapter has loaded."""

import ctypes
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import find_debugger, find_tool, tmpdir_of

# cuda-gdb and the program's driver communicate through files in $TMPDIR, and must see the same GPUs.
_SHARED_WITH_PROGRAM = ("TMPDIR", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
_PR_SET_CHILD_SUBREAPER = 36
# After an internal error, cuda-gdb would write its own core into the user's folder, whatever `ulimit -c` says.
_NO_CORE_FILE = [f"-iex=maintenance set {problem} corefile no" for problem in ("internal-error", "internal-warning")]
_SHIM = os.path.join(os.path.dirname(__file__), "shim", "cuobjdump")


class GdbCommand:
    """The command line and the environment to start cuda-gdb with."""

    def __init__(
        self,
        path: str,
        args: Sequence[str] = (),
        program_env: Mapping[str, str] = os.environ,
        files: Sequence[int] = (),
    ) -> None:
        self.path = path
        self.argv = [path, "--quiet", "--interpreter=mi4", *_NO_CORE_FILE, *args]
        self.env = {key: value for key, value in os.environ.items() if key not in _SHARED_WITH_PROGRAM}
        self.env |= {key: program_env[key] for key in _SHARED_WITH_PROGRAM if key in program_env}
        # cuda-gdb starts the program through $SHELL, and the user's own shell may print or edit variables.
        self.env["SHELL"] = "/bin/sh"
        # cuda-gdb runs these two to step and disassemble. Without them, it returns an error text as an instruction.
        tools = [find_tool(name, beside=path) for name in ("cuobjdump", "nvdisasm")]
        folders = [os.path.dirname(tool) for tool in tools if tool]
        if tools[0] and os.access(_SHIM, os.X_OK):
            self.env["CUDA_DAP_CUOBJDUMP"] = tools[0]
            folders.insert(0, os.path.dirname(_SHIM))
        self.env["PATH"] = os.pathsep.join([*dict.fromkeys(folders), *os.get_exec_path()])
        pmi_fd = self.env.get("PMI_FD", "")  # MPICH talks to a rank through it.
        self.files = {*files, *([int(pmi_fd)] if pmi_fd.isdigit() else [])}  # The program inherits these.

    def start(self) -> subprocess.Popen[bytes]:
        prctl = ctypes.CDLL(None).prctl
        try:
            return subprocess.Popen(
                self.argv,
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                pass_fds=list(self.files),
                start_new_session=True,
                # The program's orphans then become cuda-gdb's children, so that we can find and end them.
                preexec_fn=lambda: prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
            )
        except OSError as error:
            raise SetupError(f"Cannot start the debugger {self.path}: {error.strerror}.") from None


class Spare:
    """A cuda-gdb that starts with default options while Python still imports. Most configurations can use it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self._command = GdbCommand(find_debugger())
            self._process = self._command.start()
        except SetupError:  # The launch reports it, unless its configuration names a debugger.
            pass

    def take(self, wanted: GdbCommand) -> subprocess.Popen[bytes] | None:
        """Returns the process if it was started just as `wanted` would be. Otherwise, ends it and returns None."""
        process = self._process
        if process and process.poll() is None and vars(wanted) == vars(self._command):
            self._process = None
            return process
        self.discard()
        return None

    def discard(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()
            remove_scratch(process.pid, self._command.env)


def scratch_folder(pid: int, env: Mapping[str, str]) -> str:
    """Returns the folder where a cuda-gdb keeps the cubins that it has loaded."""
    return os.path.join(tmpdir_of(env), "cuda-dbg", str(pid))


def remove_scratch(pid: int, env: Mapping[str, str]) -> None:
    """Removes a cuda-gdb's folder of cubins, which it leaves behind when it is killed."""
    shutil.rmtree(scratch_folder(pid, env), ignore_errors=True)
