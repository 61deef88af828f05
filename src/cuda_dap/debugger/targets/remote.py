"""Reaches a cuda-gdbserver: one that listens, or one that we start and talk to through its standard streams."""

import os
import shlex
from contextlib import suppress

import anyio

from cuda_dap.config.launch import Config, Server
from cuda_dap.config.launch import Target as ServerAddress
from cuda_dap.debugger.control.intents import Connect
from cuda_dap.debugger.targets.base import Target
from cuda_dap.debugger.targets.program import add_internal_breakpoints, load_symbols
from cuda_dap.mi.quoting import console
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.toolchain import find_tool

_CONNECT_SECONDS = 3
_HALT_SECONDS = 1  # If the halt comes later, the server finds us gone, and ends the program itself.
# The server starts a thread when we connect, which blocks SIGCHLD only once it has run. If the program halts before
# that, the thread can take the signal, and the server then waits for it forever. So the program stands still this long.
_SERVER_THREAD_SECONDS = 0.25


class RemoteTarget(Target):
    """A program under cuda-gdbserver, on this machine or another."""

    is_local = False

    async def load(self) -> None:
        await load_symbols(self)

    async def start(self) -> None:
        terminal, address = self._open_terminal(), address_of(self.config)
        commands = connection_commands(self.config, self.gdb.path, terminal.path)
        await add_internal_breakpoints(self)
        with terminal.recording() as printed:
            try:
                with self.listener.progress(f"Connecting to {address}"):
                    await self.execution.start(Connect(), *commands, wait_seconds=_SERVER_THREAD_SECONDS)
            except MiError as error:
                terminal.flush()
                # What ssh or the server printed says more than cuda-gdb does.
                cause = "".join(printed).strip() or str(error).replace("Connection timed out", "Refused, or no answer")
                raise SetupError(f"Cannot reach cuda-gdbserver on {address}: {cause}") from None
        self.debuggee.is_servers_child = bool(self.config.start_server) or await self._has_server_started_it()

    async def _has_server_started_it(self) -> bool:
        """This must be asked right after connecting, before the first halt is handled and the program resumes."""
        (reply,) = await self.gdb.pipeline([console("maintenance packet qAttached")])
        return 'received: "0"' in reply.output

    async def close(self, kill: bool) -> None:
        """cuda-gdb can't end a remote program while that runs, and the server would run it on for good.

        A program that the server has attached to is not halted, since the server would interrupt its whole process
        group. Its server is left too, to take the breakpoints out.
        """
        if kill and self.debuggee.is_servers_child and self.debuggee.pid:
            with anyio.move_on_after(_HALT_SECONDS), suppress(CudaDapError):
                await self.execution.while_halted(self._stay_halted)
        await super().close(kill)

    async def _stay_halted(self) -> None:
        self.execution.end()


def address_of(config: Config) -> str:
    target = config.target
    if isinstance(config.start_server, Server) and config.start_server.ssh:
        return config.start_server.ssh
    if config.start_server:
        return "this machine"
    return f"{target.host}:{target.port}" if isinstance(target, ServerAddress) else target or ""


def connection_commands(config: Config, debugger: str, tty: str) -> list[str]:
    """Returns the commands that reach the server."""
    if config.start_server:
        server = config.start_server if isinstance(config.start_server, Server) else Server()
        # In this mode the server hands the program its standard error for all output.
        pipe = f"{_server_command(config, server, debugger)} 2>{shlex.quote(tty)}"
        return [console(f"target remote | {pipe}")]
    if isinstance(config.target, ServerAddress) and config.target.connect_commands:
        return [console(command) for command in config.target.connect_commands]
    return [f"-gdb-set tcp connect-timeout {_CONNECT_SECONDS}", console(f"target remote {address_of(config)}")]


def _server_command(config: Config, server: Server, debugger: str) -> str:
    program = server.program or (config.program and config.locate(config.program))
    if not program:
        raise SetupError("`startServer` needs `program`.")
    path = server.path or (config.server if isinstance(config.server, str) else None)
    path = path or ("cuda-gdbserver" if server.ssh else find_tool("cuda-gdbserver", beside=debugger))
    if not path:
        raise SetupError("cuda-gdbserver was not found. Run `cuda-dap install-debugger`, or set `startServer.path`.")
    changes = config.environment_changes()
    unset, variables = [], []
    for name, value in changes.items():
        if value is None:
            unset += ["-u", name]
        else:
            variables.append(f"{name}={value}")
    usual_folder = (os.path.dirname(program) or ".") if server.ssh else config.folder
    folder = server.cwd or usual_folder
    command = shlex.join(["env", *unset, *variables, "SHELL=/bin/sh", path, "--once", "-", program, *config.arguments])
    script = f"cd {shlex.quote(folder)} && exec {command}"
    if not server.ssh:
        return shlex.join(["exec", "sh", "-c", script])
    # ssh has no terminal to ask for a password on. It must also notice a dead link, which looks like a running program.
    options = ["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=15", "-o", "ServerAliveInterval=10"]
    return shlex.join(["exec", "ssh", *server.ssh_args, *options, "--", server.ssh, script])
