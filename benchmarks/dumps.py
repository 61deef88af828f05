"""The tasks on dumps, which need no GPU."""

import os

from tasks import Bench, refresh, stopped

from cuda_dap.protocol.client import open_client

_CHANGES = 15


async def focus(bench: Bench) -> None:
    """Goes to another thread each time, in another block as far as the launch has them."""
    for dump in bench.dumps:
        async with open_client(bench.adapter) as client:
            await client.launch({"coreFile": dump})
            await refresh(client, await stopped(client))
            blocks = (await client.request("evaluate", {"expression": "gridDim.x"}))["result"]
            for change in range(_CHANGES):
                block = change * int(blocks) // _CHANGES
                await client.request("cuda/focus", {"block": [block, 0, 0], "thread": [change + 1, 0, 0]})
                thread = await stopped(client)
                with bench.timing(f"Refresh after a change of focus, in {os.path.basename(dump)}"):
                    await refresh(client, thread)


TASKS = {focus.__name__: focus}
