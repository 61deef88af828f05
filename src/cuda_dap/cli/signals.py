"""Runs a command so that a signal cancels it, which lets it clean up before it exits."""

import signal
from collections.abc import Awaitable, Callable

import anyio

from cuda_dap.system.errors import first_cause


def run_until_signalled(
    work: Callable[[], Awaitable[int]], on_sigterm: Callable[[], Awaitable[None]] | None = None
) -> int:
    """Returns the exit status of `work`, or 128 plus the number of the signal that cancelled it.

    After a SIGTERM, `work` goes on for as long as `on_sigterm` takes.
    """

    async def supervise() -> int:
        status = 0

        async def run() -> None:
            nonlocal status
            status = await work()
            tasks.cancel_scope.cancel()

        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(run)
                number = await anext(signals)
                if on_sigterm and number == signal.SIGTERM:
                    await on_sigterm()
                status = 128 + number
                tasks.cancel_scope.cancel()
        return status

    try:
        return anyio.run(supervise)
    except Exception as error:
        raise first_cause(error) from None
