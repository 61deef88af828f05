"""The DAP server, on stdio or a TCP port."""

import os
import sys
import traceback

from cuda_dap.adapter.dispatch import serve_client
from cuda_dap.cli.signals import run_until_signalled
from cuda_dap.mi.spawn import Spare
from cuda_dap.system.errors import CudaDapError, SetupError


def serve_stdio(spare: Spare) -> int:
    if os.isatty(0):
        print("cuda-dap: waiting for DAP messages on stdin. Try `cuda-dap demo` or `cuda-dap --help`.", file=sys.stderr)

    async def serve() -> int:
        if problem := (await serve_client(0, 1, spare)).problem:
            raise CudaDapError(problem)
        return 0

    return run_until_signalled(serve)


def serve_port(host: str, port: int, allow_remote: bool) -> int:
    from cuda_dap.protocol import tcp

    if not tcp.is_loopback(host):
        risk = f"Anyone who can reach {host} can run programs as you. `ssh HOST cuda-dap` or an ssh tunnel is safer."
        if not allow_remote:
            raise SetupError(f"{risk} To serve there anyway, add --allow-remote.")
        print(f"cuda-dap: warning: {risk}", file=sys.stderr)

    async def serve_connection(fd: int) -> None:
        try:
            if problem := (await serve_client(fd, fd)).problem:
                print(f"cuda-dap: closed a connection: {problem}", file=sys.stderr)
        except Exception:  # One session's failure must not end the others.
            traceback.print_exc()

    async def serve() -> int:
        with tcp.listen(host, port) as listener:
            print(f"DAP server listening at: {host}:{listener.getsockname()[1]}", flush=True)
            await tcp.serve(listener, serve_connection)
        return 0

    return run_until_signalled(serve)
