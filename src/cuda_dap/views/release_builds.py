"""The Locals of a kernel that was built without -G: its arguments and its shared memory."""

from dataclasses import replace

from cuda_dap.debugger.coords import GpuThread
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import kernel_arguments, syntax
from cuda_dap.debugger.values.kernel_arguments import KernelArgument
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.system.errors import CudaDapError, RequestAborted
from cuda_dap.views.tree import Children, Node, Page
from cuda_dap.views.values import FrameValues

_SHARED_TYPES = {"float": 4, "double": 8, "__half": 2, "__nv_bfloat16": 2, "int": 4, "unsigned char": 1}


async def launch_nodes(values: FrameValues, page: Page) -> list[Node]:
    snapshot, place = values.snapshot, values.place
    assert isinstance(place.thread, GpuThread)
    nodes = [await _argument(values, each, page) for each in await kernel_arguments.of_frame(snapshot, place)]
    if nodes:
        nodes.append(Node("(arguments)", "These are the kernel's, as it was launched. It may have changed its copies."))
    if addresses := await kernel_arguments.shared_memory(snapshot, place.thread):
        nodes.append(_shared_memory(values, addresses))
    return nodes


async def remark_on(values: FrameValues, expression: Expression) -> str:
    """Returns a warning for a watch that names an argument. The source may mean another variable, or a changed one."""
    if not expression.names():
        return ""
    names = expression.names() & {each.name for each in await kernel_arguments.of_frame(values.snapshot, values.place)}
    return f" (with the kernel's {', '.join(f'`{name}`' for name in sorted(names))} as launched)" if names else ""


async def _argument(values: FrameValues, argument: KernelArgument, page: Page) -> Node:
    if not argument.value:
        why = "not in this dump" if values.snapshot.debuggee.dump else "not readable"
        return Node(argument.name, f"<{why}>", argument.type)
    node = await _read(values, syntax.name(argument.name), argument.name, page)
    if argument.type == "bool":  # Without debug information, cuda-gdb reads expressions as C, which has no such type.
        node.value = {"0": "false", "1": "true"}.get(node.value, node.value)
    return replace(node, type=argument.type, assign=None)


def _shared_memory(values: FrameValues, addresses: range) -> Node:
    async def as_each_type(page: Page) -> list[Node]:
        return [
            await _read(values, parse(f"((@shared {name}*){addresses.start:#x})[0]@{count}"), f"as {name}", page)
            for name, size in _SHARED_TYPES.items()
            if (count := len(addresses) // size)
        ]

    text = f"{len(addresses):,} bytes, of types that only -G records"
    address = Address(addresses.start, "shared", values.place)
    return Node("(shared memory)", text, children=Children(as_each_type), address=address)


async def _read(values: FrameValues, expression: Expression, name: str, page: Page) -> Node:
    try:
        return await values.evaluate(expression, page, name)
    except RequestAborted:
        raise
    except CudaDapError as error:
        return Node(name, f"<{error}>")
