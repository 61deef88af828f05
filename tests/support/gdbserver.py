"""A real cuda-gdbserver on loopback."""

import subprocess
from contextlib import contextmanager

from cuda_dap.system.toolchain import find_tool
from support.ssh import free_port


@contextmanager
def server(gdb, *argv, options=()):
    port = free_port()
    command = [find_tool("cuda-gdbserver", beside=gdb), "--once", *options, f"127.0.0.1:{port}", *argv]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            while b"Listening" not in (line := process.stderr.readline()):
                assert line
            yield process, port
        finally:
            process.kill()
