"""Disassembly of host and device code."""

from dataclasses import dataclass, replace

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction
from cuda_dap.debugger.coords import GpuThread, HostThread, Place, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import grid, large_functions, modules, sass_prefetch
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError, RequestAborted

# cuda-gdb returns these error texts as if they were instructions.
_NOT_CODE = ("Failed to spawn", "Cannot disassemble")
_LONGEST_HOST_INSTRUCTION = 15


@dataclass(frozen=True)
class Line:
    """One instruction of a listing, with the source line that it came from."""

    address: int
    text: str
    opcodes: str | None = None
    function: str | None = None
    file: str | None = None
    line: int | None = None


def _lines(reply: Reply) -> list[Line]:
    found = []
    for part in reply.checked().body.split("src_and_asm_line={"):
        heading, _, _ = part.partition("line_asm_insn=")
        source = next(iter(Reply("done", "{" + heading.rstrip(",") + "}").records()), {})
        for row in Reply("done", part).records():
            if row.get("inst", "").startswith("Failed to spawn"):
                raise CudaDapError("Device code can't be disassembled: cuobjdump and nvdisasm must be beside cuda-gdb.")
            if "inst" in row and not row["inst"].startswith(_NOT_CODE):
                position = source.get("fullname"), int(source.get("line", 0)) or None
                found.append(
                    Line(int(row["address"], 16), row["inst"], row.get("opcodes"), row.get("func-name"), *position)
                )
    return found


@per_stop
async def device_function(snapshot: Snapshot, place: Place, address: int) -> list[Line]:
    """Returns the whole device function that contains `address`. It must not be a large one.

    We never ask for a range, because cuda-gdb returns garbage for one that leaves a function.
    """
    await sass_prefetch.prefetch(snapshot, address)
    # Mode 5 adds opcode bytes, which for device code read as zeros, or fail in a dump.
    (reply,) = await snapshot.read(place, f"-data-disassemble -a {address:#x} -- 4")
    return _lines(reply) if reply.ok else []


async def sass(snapshot: Snapshot, place: Place, address: int) -> Function:
    """Returns the parsed instructions of the device function around `address`, or none if it can't be read."""
    if large := await large_functions.around(snapshot, address):
        return await large_functions.near(snapshot, large, address)
    return (await _listing_around(snapshot, place, address))[1]


async def _listing_around(snapshot: Snapshot, place: Place, address: int) -> tuple[dict[int, Line], Function]:
    """Each function is read and parsed only once at a stop, whichever of its addresses are asked for."""
    known = await _listings(snapshot)
    if found := next((listing for listing in known if address in listing[0]), None):
        return found
    try:
        lines = {line.address: line for line in await device_function(snapshot, place, address)}
    except RequestAborted:
        raise
    except CudaDapError:
        lines = {}
    listing = lines, Function({at: Instruction.parse(at, line.text) for at, line in lines.items()})
    if lines:
        known.append(listing)
    return listing


@per_stop
async def _listings(snapshot: Snapshot) -> list[tuple[dict[int, Line], Function]]:
    return []


async def position_of(snapshot: Snapshot, place: Place, address: int) -> Line | None:
    if await large_functions.around(snapshot, address):
        return await _with_source(snapshot, Line(address, ""))
    return (await _listing_around(snapshot, place, address))[0].get(address)


async def _with_source(snapshot: Snapshot, instruction: Line) -> Line:
    source = await symbols.line_at(snapshot.gdb, instruction.address)
    if not source:
        return instruction
    return replace(instruction, file=await modules.full_path(snapshot, source.file), line=source.line)


async def listing(snapshot: Snapshot, focus: Thread, anchor: int, offset: int, count: int) -> list[Line | int]:
    """Returns `count` instructions, starting `offset` instructions after `anchor`.

    Where there is no instruction, the list has a bare address.
    """
    symbol = await symbols.symbol_at(snapshot.gdb, anchor)
    on_device = symbol.on_device if symbol else isinstance(focus, GpuThread)
    # cuda-gdb decodes for the architecture of the selected thread.
    if not on_device:
        host = focus if isinstance(focus, HostThread) else snapshot.debuggee.first_host_thread
        return await _host_listing(snapshot, Place(host), anchor, offset, count)
    thread = focus if isinstance(focus, GpuThread) else await grid.any_thread(snapshot)
    if not thread:
        raise CudaDapError("Device code can be disassembled only while a kernel is running.")
    return await _device_listing(snapshot, Place(thread), anchor, offset, count)


async def _device_listing(snapshot: Snapshot, place: Place, anchor: int, offset: int, count: int) -> list[Line | int]:
    first = anchor + INSTRUCTION_BYTES * offset
    addresses = range(first, first + INSTRUCTION_BYTES * count, INSTRUCTION_BYTES)
    if large := await large_functions.around(snapshot, anchor):
        texts = await large_functions.texts(snapshot, large, addresses)
        lines = [await _with_source(snapshot, Line(address, text)) for address, text in texts.items()]
    else:
        lines = await device_function(snapshot, place, anchor)
    known = {line.address: line for line in lines}
    return [known.get(address, address) for address in addresses]


async def _host_listing(snapshot: Snapshot, place: Place, anchor: int, offset: int, count: int) -> list[Line | int]:
    """Returns a listing of host code.

    Its instructions vary in length, so to go backwards we decode each earlier function from its start.
    """
    before: list[Line] = []
    end = anchor
    while len(before) < -offset and (start := await _function_before(snapshot, end)):
        before = await _host_range(snapshot, place, start, end) + before
        end = start
    wanted = max(offset + count, 0)
    after = await _host_range(snapshot, place, anchor, anchor + wanted * _LONGEST_HOST_INSTRUCTION) if wanted else []
    lowest = before[0].address if before else anchor
    highest = after[-1].address if after else anchor - 1
    lines: list[Line | int] = []
    for step in range(offset, offset + count):
        if step < -len(before):
            lines.append(lowest + step + len(before))
        elif step >= len(after):
            lines.append(highest + 1 + step - len(after))
        else:
            lines.append(before[step] if step < 0 else after[step])
    return lines


async def _function_before(snapshot: Snapshot, address: int) -> int | None:
    """Returns the start of the host function that holds the code just before `address`."""
    for gap in (1, 16):  # Padding between functions belongs to neither.
        if address >= gap and (symbol := await symbols.symbol_at(snapshot.gdb, address - gap)):
            return symbol.start if symbol.section.startswith((".text", ".plt", ".init")) else None
    return None


async def _host_range(snapshot: Snapshot, place: Place, start: int, end: int) -> list[Line]:
    while end > start:
        # Mode 5 gives source lines, but leaves out code that has none. The plain listing of mode 2 fills those gaps.
        plain, mixed = await snapshot.read(place, *(f"-data-disassemble -s {start} -e {end} -- {m}" for m in (2, 5)))
        if plain.ok:
            sourced = {line.address: line for line in _lines(mixed)} if mixed.ok else {}
            return [sourced.get(line.address, line) for line in _lines(plain)]
        end = start + (end - start) // 2  # The range ran off the mapped code.
    return []
