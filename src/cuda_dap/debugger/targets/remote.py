"""Reaches a cuda-gdbserver: one that listens, or one that we start and talk to through its standard streams."""

import os
import shlex

from cuda_dap.config.launch import Config, Server, Target
from cuda_dap.mi.quoting import console
from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import find_tool

_CONNECT_SECONDS = 3


def address_of(config: Config) -> str:
    target = config.target
    if config.start_server:
        return config.start_server.ssh or "this machine" if isinstance(config.start_server, Server) else "this machine"
    return f"{target.host}:{target.port}" if isinstance(target, Target) else target or ""


def connection_commands(config: Config, debugger: str, tty: str) -> list[str]:
    """The last one connects."""
    if config.start_server:
        server = config.start_server if isinstance(config.start_server, Server) else Server()
        # In this mode the server hands the program its standard error for all output.
        pipe = f"{_server_command(config, server, debugger)} 2>{shlex.quote(tty)}"
        return [console(f"target remote | {pipe}")]
    if isinstance(config.target, Target) and config.target.connect_commands:
        return [console(command) for command in config.target.connect_commands]
    return [f"-gdb-set tcp connect-timeout {_CONNECT_SECONDS}", console(f"target remote {address_of(config)}")]


def _server_command(config: Config, server: Server, debugger: str) -> str:
    program = server.program or (config.program and config.locate(config.program))
    if not program:
        raise SetupError("`startServer` needs `program`.")
    path = server.path or ("cuda-gdbserver" if server.ssh else find_tool("cuda-gdbserver", beside=debugger))
    if not path:
        raise SetupError("cuda-gdbserver was not found. Run `cuda-dap install-debugger`, or set `startServer.path`.")
    changes = config.environment_changes()
    unset = [word for name, value in changes.items() if value is None for word in ("-u", name)]
    variables = [f"{name}={value}" for name, value in changes.items() if value is not None]
    folder = server.cwd or (os.path.dirname(program) or "." if server.ssh else config.folder)
    command = shlex.join(["env", *unset, *variables, "SHELL=/bin/sh", path, "--once", "-", program, *config.arguments])
    script = f"cd {shlex.quote(folder)} && exec {command}"
    if not server.ssh:
        return shlex.join(["exec", "sh", "-c", script])
    # There is no terminal to ask for a password on, and a silent link must not pass for a running program.
    options = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=10"]
    return shlex.join(["exec", "ssh", *server.ssh_args, *options, "--", server.ssh, script])
