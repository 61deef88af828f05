"""Turns a user's expression into one that cuda-gdb answers truly in a given frame, as often as it is asked."""

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory_guard
from cuda_dap.debugger.values import device_mirror, rewrites
from cuda_dap.debugger.values.effects import Effects
from cuda_dap.debugger.values.syntax import Expression


async def resolve(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Returns the expression as cuda-gdb must get it, with the memory that it reads in place. It runs no code."""
    await memory_guard.install(snapshot, place)
    expression = await rewrites.rewrite(snapshot, place, expression)
    await device_mirror.make_readable(snapshot, place, expression)
    return expression


async def run_once(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Like `resolve`, but runs the calls and assignments. The expression that it returns has none left."""
    await memory_guard.install(snapshot, place)
    return await Effects(snapshot, place).run(await rewrites.rewrite(snapshot, place, expression))
