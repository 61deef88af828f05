"""Makes the console's `x`, `printf`, `dump`, `display` and `find` true in host frames, or refuses them."""

import re

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import device_mirror, evaluation, syntax
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

_EXAMINE = re.compile(r"x\b\s*(?:/(-?\d*)([a-z]*))?\s*(.*)", re.DOTALL)
_PRINTF = re.compile(r'printf\s*("(?:[^"\\]|\\.)*")\s*,(.*)', re.DOTALL)
_DUMP = re.compile(r"(?:dump|append)\s+(?:\w+\s+)?(memory|value)\s+\S+\s+(.*)", re.DOTALL)
_DISPLAY = re.compile(r"disp(?:lay)?\b\s*(?:/\w+)?(.+)", re.DOTALL)
_FIND = re.compile(r"find\b\s*(?:/\S+\s+)*([^,]+),")
_UNIT_BYTES = {"b": 1, "h": 2, "w": 4, "g": 8}
_DEVICE_FORM = "*(@global unsigned char(*)[BYTES])ADDRESS"


async def made_true(snapshot: Snapshot, place: Place, command: str) -> str:
    """Returns the command to run, with the device memory that it reads in place. Raises if that can't be done."""
    if not (isinstance(place.thread, HostThread) and device_mirror.applies(snapshot)):
        return command
    if examine := _EXAMINE.match(command):
        return await _examine(snapshot, place, examine)
    if printf := _PRINTF.fullmatch(command):
        return await _printf(snapshot, place, printf[1], parse(printf[2]))
    if dump := _DUMP.fullmatch(command):
        start = parse(dump[2].split()[0]) if dump[1] == "memory" else syntax.address_of(parse(dump[2]))
        if "@global" not in command and await _device_address(snapshot, place, start):
            raise CudaDapError(f"That would write zeros for device data. Use `dump binary value FILE {_DEVICE_FORM}`.")
    if (display := _DISPLAY.fullmatch(command)) and await _reads_device(snapshot, place, parse(display[1])):
        raise CudaDapError("`display` would show zeros for device data. Add it as a watch instead.")
    if (find := _FIND.match(command)) and await _device_address(snapshot, place, parse(find[1])):
        raise CudaDapError("`find` can't search device memory, which it reads as zeros. Watch `POINTER@COUNT` instead.")
    return command


async def _reads_device(snapshot: Snapshot, place: Place, expression: Expression) -> bool:
    return any([await _device_address(snapshot, place, syntax.address_of(part)) for part in expression.objects_read()])


async def _device_address(snapshot: Snapshot, place: Place, pointer: Expression) -> int | None:
    """Returns the host's address for device memory that a pointer leads to, or None if it leads elsewhere."""
    if pointer.has_effects:  # They must run only once, which they will in the command itself.
        return None
    source = await evaluation.resolve(snapshot, place, pointer)
    (reply,) = await snapshot.read(place, evaluate(syntax.cast("unsigned long", source).text))
    address = int(reply.value) if reply.ok and reply.value.isdigit() else None
    return address if address and await device_mirror.device_address(snapshot, address) else None


async def _examine(snapshot: Snapshot, place: Place, command: re.Match[str]) -> str:
    count = -1 if command[1] == "-" else int(command[1] or 1)
    letters, argument = command[2] or "", command[3]
    pointer = await evaluation.run_once(snapshot, place, parse(argument or "$_"))
    address = await _device_address(snapshot, place, pointer)
    if not address:
        return f"{command[0].removesuffix(argument)} {pointer}" if argument else command[0]
    unit = next((letter for letter in letters if letter in _UNIT_BYTES), {"c": "b", "a": "g"}.get(letters, "w"))
    size = count * _UNIT_BYTES[unit]
    is_for_numbers = letters.strip("bhwg") not in ("", "s", "i")
    if not (argument and is_for_numbers) or not 0 < size <= device_mirror.PREVIEW_BYTES:
        raise CudaDapError(
            "That is device memory. There `x` needs an address and a format for numbers, as in `x/4fw POINTER`, and "
            "reads forwards, up to 64 KiB. Or watch `POINTER@COUNT`."
        )
    async with snapshot.mirroring:
        await device_mirror.fill(snapshot, address, size)
    return f"x/{count}{letters.replace(unit, '')}{unit} {address:#x}"


async def _printf(snapshot: Snapshot, place: Place, template: str, listed: Expression) -> str:
    arguments = listed.operands if listed.kind is Kind.COMMA else (listed,)
    conversions = re.findall(r"%[^a-zA-Z%]*[hlLz]*([a-zA-Z])", template.replace("%%", ""))
    sources = [await evaluation.run_once(snapshot, place, argument) for argument in arguments]
    for source, conversion in zip(sources, conversions, strict=False):
        if conversion == "s" and await _device_address(snapshot, place, source):
            raise CudaDapError(f"`{source}` leads to device memory, which `%s` reads as empty. Watch `{source}@COUNT`.")
    return f"printf {template}, {', '.join(source.text for source in sources)}"
