"""What a launcher starts in place of each rank's program. See adapter/ranks/job.py."""

import os
import sys

from cuda_dap.system import ranks


def run(token: str, chosen: str, *argv: str) -> int:
    """Serves a debug session if this rank is among the chosen. Otherwise, replaces this process by the program."""
    rank = ranks.take_own_rank()
    if rank is None:
        sys.exit(f"cuda-dap: the launcher set none of {', '.join(ranks.RANK_VARIABLES)}, so the rank is unknown.")
    if chosen != "all" and rank not in chosen.split(","):
        import signal

        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
        os.execv(argv[0], argv)
    return _serve_rank(token, rank)


def _serve_rank(token: str, rank: str) -> int:
    """Announces a socket on standard output, serves one session there, and returns the program's exit code."""
    import socket

    import anyio

    from cuda_dap.adapter.dispatch import serve_client
    from cuda_dap.adapter.run import Run
    from cuda_dap.cli.signals import run_until_signalled
    from cuda_dap.system import scratch

    runs: list[Run] = []  # It is empty until the editor connects.

    async def pass_on_sigterm() -> None:
        """The launcher takes this process for the rank's program, so the signal is that program's."""
        for started in runs:
            await started.pass_on_sigterm()

    async def serve() -> int:
        scratch.remove_abandoned()
        with (
            scratch.folder(scratch.FOR_SOCKETS) as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            listener.bind(path := os.path.join(folder, "rank"))
            listener.listen(1)
            slurm = " ".join(os.environ.get(name) or "-" for name in ("SLURM_JOB_ID", "SLURMD_NODENAME"))
            os.write(1, f"cuda-dap-{token} {rank} {socket.gethostname()} {slurm} {path}\n".encode())
            await anyio.wait_readable(listener)
            peer, _ = listener.accept()
        with peer:
            code = (await serve_client(peer.fileno(), peer.fileno(), on_start=runs.append)).exit_code
        return 1 if code is None else code

    return run_until_signalled(serve, pass_on_sigterm)


def connect(path: str) -> int:
    """Copies bytes between a rank's socket and the standard streams, which srun or ssh carries to the other node."""
    import select
    import socket

    with socket.socket(socket.AF_UNIX) as peer:
        peer.connect(path)
        while True:
            for source in select.select([0, peer.fileno()], [], [])[0]:
                if not (data := os.read(source, 65536)):
                    return 0
                if source:
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
                else:
                    peer.sendall(data)


if __name__ == "__main__":
    # With -m, the user's own modules, such as a queue.py, would be imported in place of the standard library's.
    # `toolchain.module_command` would avoid that, but its words have spaces, at which a launcher may split them.
    sys.path = [folder for folder in sys.path if folder != os.getcwd()]
    sys.exit(connect(sys.argv[2]) if sys.argv[1] == "connect" else run(*sys.argv[2:]))
