"""Checks of the machine that only read files, and so are cheap enough for every launch."""

import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from glob import escape, glob

from cuda_dap.doctor.check import Check, Status, ok
from cuda_dap.system import procfs
from cuda_dap.system.toolchain import find_tool, tmpdir_of

_LIBRARY_FOLDERS = (
    "usr/lib/*-linux-gnu",
    "usr/lib/*-linux-gnu/nvidia/current",
    "usr/lib64",
    "usr/lib",
    "usr/lib/wsl/lib",
    "usr/local/nvidia/lib64",
    "run/opengl-driver/lib",
)
_CAP_SYS_PTRACE = 19


@dataclass(frozen=True)
class Machine:
    """The files and the environment that the checks look at. `root` is `/`, except in tests."""

    env: Mapping[str, str]
    root: str = "/"

    def read(self, path: str) -> str:
        try:
            with open(self.root + path, errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def find(self, pattern: str) -> list[str]:
        return sorted(glob(escape(self.root) + pattern))

    @property
    def is_wsl(self) -> bool:
        return "microsoft" in self.read("proc/sys/kernel/osrelease").lower()

    def library(self, name: str) -> str | None:
        """Returns the path of a shared library, from the folders where the dynamic loader usually looks."""
        folders = self.env.get("LD_LIBRARY_PATH", "").split(":")
        for conf in self.find("etc/ld.so.conf.d/*.conf"):
            folders += [line.strip() for line in self.read(conf[len(self.root) :]).splitlines()]
        patterns = [*(escape(folder.lstrip("/")) for folder in folders if folder.startswith("/")), *_LIBRARY_FOLDERS]
        return next((path for pattern in patterns for path in self.find(f"{pattern}/{name}")), None)


def cheap_checks(machine: Machine, debugger: str | None) -> list[Check]:
    checks = [*_check_driver(machine), _check_tmpdir(machine), _check_ptrace(machine), _check_mps(machine)]
    return [_check_disassemblers(debugger), *checks] if debugger else checks


def _check_disassemblers(debugger: str) -> Check:
    if missing := [name for name in ("cuobjdump", "nvdisasm") if not find_tool(name, beside=debugger)]:
        detail = f"{' and '.join(missing)} not found; stepping and disassembling kernels need both."
        return Check(
            "disassemblers", "blocker", detail, "Run `cuda-dap install-debugger`, or install the whole toolkit."
        )
    return ok("disassemblers", "cuobjdump and nvdisasm found")


def _check_driver(machine: Machine) -> list[Check]:
    driver = machine.library("libcuda.so.1")
    if not driver:
        fix = "Install NVIDIA's driver; in Docker, add `--gpus all`. Core dumps open without it."
        return [Check("driver", "blocker", "libcuda.so.1 not found, so no kernel can run here.", fix)]
    checks = [ok("driver", driver), _check_backend(machine), _check_device_files(machine)]
    if machine.is_wsl:
        detail = "WSL debugs kernels only if Windows allows it, which can't be seen from here."
        key = r"HKLM\SOFTWARE\NVIDIA Corporation\GPUDebugger\EnableInterface"
        checks.append(Check("wsl", "warning", detail, f"In Windows, set the DWORD {key} to 1."))
    return checks


def _check_backend(machine: Machine) -> Check:
    if backend := machine.library("libcudadebugger.so.1"):
        return ok("debugger back end", backend)
    fix = "Install the driver's libcudadebugger package. In a container, update the NVIDIA Container Toolkit."
    return Check("debugger back end", "blocker", "libcudadebugger.so.1 not found, so kernels can't be stopped.", fix)


def _check_device_files(machine: Machine) -> Check:
    wanted = ["dev/dxg"] if machine.is_wsl else ["dev/nvidiactl", "dev/nvidia[0-9]*", "dev/nvidia-uvm"]
    if missing := [pattern for pattern in wanted if not machine.find(pattern)]:
        fix = (
            "Run `nvidia-modprobe -u -c 0`. On a laptop with hybrid graphics, switch the NVIDIA GPU on (prime-select)."
        )
        # The driver makes nvidia-uvm at first use.
        status: Status = "warning" if missing == ["dev/nvidia-uvm"] else "blocker"
        return Check("device files", status, f"/{missing[0].replace('[0-9]', '')} is missing.", fix)
    nodes = [node for pattern in wanted for node in machine.find(pattern)]
    if inaccessible := [node for node in nodes if not os.access(node, os.R_OK | os.W_OK)]:
        fix = "Join the group that owns it (often `video`), and log in again."
        return Check(
            "device files", "blocker", f"/{inaccessible[0][len(machine.root) :]} can't be opened by this user.", fix
        )
    return ok("device files", "present and accessible")


def _check_tmpdir(machine: Machine) -> Check:
    folder = tmpdir_of(machine.env)
    fix = "Set TMPDIR to a folder that you can write and execute in."
    for path in (folder, os.path.join(folder, "cuda-dbg")):
        try:
            # cuda-dbg need not exist yet. If it does, another user's cuda-gdb may have made it.
            if path == folder or os.path.exists(path):
                os.rmdir(tempfile.mkdtemp(dir=path))
        except OSError as error:
            return Check("TMPDIR", "blocker", f"cuda-gdb can't write in {path}: {error.strerror}.", fix)
    if "noexec" in _mount_options(machine, folder):
        return Check("TMPDIR", "blocker", f"{folder} is mounted noexec, and the driver runs a helper there.", fix)
    return ok("TMPDIR", folder)


def _mount_options(machine: Machine, folder: str) -> list[str]:
    """Returns the options of the mount that holds the folder: the deepest one, and of those the latest."""
    real = os.path.realpath(folder).rstrip("/") + "/"
    deepest = ""
    options: list[str] = []
    for line in machine.read("proc/self/mounts").splitlines():
        fields = line.split()
        if len(fields) < 4:
            continue
        mount_point = fields[1]
        if real.startswith(mount_point.rstrip("/") + "/") and len(mount_point) >= len(deepest):
            deepest, options = mount_point, fields[3].split(",")
    return options


def _check_ptrace(machine: Machine) -> Check:
    status = machine.read("proc/self/status")
    capabilities = re.search(r"CapEff:\s*(\w+)", status)
    privileged = bool(capabilities and int(capabilities[1], 16) >> _CAP_SYS_PTRACE & 1)
    scope = procfs.ptrace_scope(machine.root)
    if scope == 3 or (scope == 2 and not privileged):
        fix = "Run `sudo sysctl kernel.yama.ptrace_scope=0`. Level 3 holds until a reboot."
        return Check("ptrace", "blocker", f"Yama's ptrace_scope is {scope}: no program can be debugged.", fix)
    if scope == 1 and not privileged:
        fix = "To attach, run `sudo sysctl kernel.yama.ptrace_scope=0`."
        return Check("ptrace", "warning", "Yama's ptrace_scope is 1: launching works, attaching does not.", fix)
    in_container = machine.find(".dockerenv") or machine.find("run/.containerenv")
    if in_container and not privileged and re.search(r"Seccomp:\s*2", status):
        fix = "Start the container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`."
        return Check("ptrace", "warning", "This container lacks CAP_SYS_PTRACE, so attaching may be refused.", fix)
    return ok("ptrace", "allowed")


def _check_mps(machine: Machine) -> Check:
    pipes = machine.env.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps")
    if machine.find(escape(pipes.lstrip("/")) + "/control"):
        fix = "Stop it with `echo quit | nvidia-cuda-mps-control`, or set CUDA_MPS_PIPE_DIRECTORY to an empty folder."
        return Check("MPS", "blocker", "The Multi-Process Service is running, and its clients can't be debugged.", fix)
    return ok("MPS", "not running")
