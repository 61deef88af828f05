"""`cuda-dap triage`."""

import sys
from argparse import Namespace

import anyio

from cuda_dap.cli.signals import run_until_signalled
from cuda_dap.system.errors import CudaDapError
from cuda_dap.triage.batch import Request, triage
from cuda_dap.triage.text import render
from cuda_dap.triage.text_parts import printable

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
    latest = "working"

    def note_progress(text: str) -> None:
        nonlocal latest
        latest = text

    async def show_progress() -> None:
        shown = ""
        while True:
            await anyio.sleep(_PROGRESS_SECONDS)
            if latest != shown:
                shown = latest
                print(printable(f"cuda-dap: {shown}..."), file=sys.stderr, flush=True)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(show_progress)
        report = await triage(request, note_progress)
        tasks.cancel_scope.cancel()
    # JSON that is redirected stays on one line, so that the reports of many nodes can share a file.
    indent = 2 if sys.stdout.isatty() else None
    text = report.as_json(indent) if as_json else render(report)
    if text:
        sys.stdout.buffer.write(f"{text}\n".encode())  # The locale may lack some of its characters.
        sys.stdout.buffer.flush()  # In a file that takes both streams, the errors must follow their report.
    errors = [process.error for process in report.processes if process.error]
    for error in errors:
        print(printable(f"cuda-dap: {error}"), file=sys.stderr)
    return 1 if errors else 0
