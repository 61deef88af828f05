"""`cuda-dap triage`."""

import sys
from argparse import Namespace

import anyio

from cuda_dap.cli.signals import run_until_signalled
from cuda_dap.system.errors import CudaDapError
from cuda_dap.triage.batch import Request, triage
from cuda_dap.triage.text import render

_PROGRESS_SECONDS = 2


def run(args: Namespace) -> int:
    if not (args.dumps or args.pid):
        raise CudaDapError("triage needs dumps, reports or --pid.")
    if args.jobs is not None and args.jobs < 1:
        raise CudaDapError("--jobs should be 1 or more.")
    if wrong := [entry for entry in args.source_map if "=" not in entry]:
        raise CudaDapError(f"--source-map {wrong[0]} should read BUILT=HERE, such as /build/src=~/src.")
    request = Request(args.dumps, args.pid, args.jobs, dict(entry.split("=", 1) for entry in args.source_map))
    return run_until_signalled(lambda: _triage(request, args.json))


async def _triage(request: Request, as_json: bool) -> int:
    latest = ["working"]

    async def show_progress() -> None:
        shown = ""
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            if latest[0] != shown:
                print(f"cuda-dap: {(shown := latest[0])}...", file=sys.stderr, flush=True)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(show_progress)
        report = await triage(request, lambda text: latest.__setitem__(0, text))
        tasks.cancel_scope.cancel()
    # On one line, so that the reports of many nodes can share a file.
    if text := report.model_dump_json(indent=2 if sys.stdout.isatty() else None) if as_json else render(report):
        print(text)
    errors = [process.error for process in report.processes if process.error]
    for error in errors:
        print(f"cuda-dap: {error}", file=sys.stderr)
    return 1 if errors else 0
