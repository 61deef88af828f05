"""Makes each write to global memory test whether it touches a watched range."""

from dataclasses import dataclass

from cuda_dap.ptx.emitter import CONTROL, Emitter, in_control, in_note, negated
from cuda_dap.ptx.fusion import Fusions, repeat_products
from cuda_dap.ptx.layout import MOST_WATCHES, RANGE_BYTES, WIDEST_STORE, Control, Note, Reason
from cuda_dap.ptx.syntax import Function, Insertions, Instruction, bits_of

_WRITES = ("st", "atom", "red")


@dataclass(frozen=True)
class _Write:
    """An instruction that writes `size` bytes at a register or variable plus an offset."""

    instruction: Instruction
    base: str
    offset: int
    size: int


def add_write_checks(function: Function, fusions: Fusions, out: Emitter, insertions: Insertions) -> set[str]:
    """Returns the names of the function's instructions whose writes we can't see."""
    if function.is_kernel:
        _wait_until_known(out)
        insertions.add(function.code_start, out.take())
    unseen = set()
    for instruction in function.instructions:
        if write := _as_write(instruction):
            _check(write, out, insertions)
            insertions.add(instruction.end, repeat_products(fusions, function, instruction))
        elif _writes_unseen(instruction):
            unseen.add(".".join((instruction.name, *instruction.modifiers[:2])))
    return unseen


def _wait_until_known(out: Emitter) -> None:
    """The driver loads a copy for each GPU whenever it likes, so each copy asks the debugger before its first write."""

    def is_known(load: str) -> str:
        return out.is_nonzero(out.compute("b32", f"{load}.u32", in_control(Control.IS_KNOWN)))

    with out.only_if(negated(is_known("ld.global"))):
        out.ask_once(Reason.NEW_COPY, 0, in_control(Control.TURN), lambda: is_known("ld.volatile.global"))


def _as_write(instruction: Instruction) -> _Write | None:
    address = instruction.global_address if instruction.name in _WRITES else None
    if not address or "async" in instruction.modifiers or "bulk" in instruction.modifiers:
        return None
    count = next((int(each[1]) for each in instruction.modifiers if each in ("v2", "v4", "v8")), 1)
    size = count * bits_of(_type_of(instruction)) // 8
    return _Write(instruction, *address, size) if 0 < size <= WIDEST_STORE else None


def _type_of(instruction: Instruction) -> str:
    types = (each for each in instruction.modifiers if each.rstrip("0123456789x") in ("b", "u", "s", "f", "bf"))
    return next(types, "")


def _writes_unseen(instruction: Instruction) -> bool:
    name, modifiers = instruction.name, instruction.modifiers
    if name in ("sust", "sured") or (name == "multimem" and "ld_reduce" not in modifiers):
        return True
    is_store = name in _WRITES or (name == "wmma" and "store" in modifiers)
    if is_store and instruction.space in ("global", "generic"):
        return True
    return name == "cp" and "prefetch" not in modifiers and instruction.space == "global"  # It names its target first.


def _check(write: _Write, out: Emitter, insertions: Insertions) -> None:
    instruction = write.instruction
    address = out.compute("b64", "add.s64", out.compute("b64", "mov.u64", write.base), write.offset)
    is_near = _overlaps(out, address, write.size, in_control(Control.WATCHED_SPAN), "ld.global")
    if instruction.guard:
        is_near = out.compute("pred", "and.pred", is_near, out.copy_of_guard(instruction.guard))
    _copy_to_note(out, address, write.size, Note.OLD_BYTES, is_near)
    insertions.add(instruction.start, out.take())

    with out.only_if(is_near):
        _note_new_bytes(write, address, out)
        out.add(f"st.local.u64 {in_note(Note.ADDRESS)}, {address}")
        out.add(f"st.local.u32 {in_note(Note.BYTE_COUNT)}, {write.size}")
        out.add(f"st.local.u32 {in_note(Note.IS_ATOMIC)}, {int(instruction.name != 'st')}")
        _trap_while_watched(out, address, write.size)
    insertions.add(instruction.end, out.take())


def _overlaps(out: Emitter, address: str, size: int, watched: str, load: str) -> str:
    """Returns whether the bytes overlap a range of the control block. An unused range is empty and at 0."""
    start, length = out.new_register("b64"), out.new_register("b64")
    out.add(f"{load}.v2.u64 {{{start}, {length}}}, {watched}")
    distance = out.compute("b64", "sub.u64", out.compute("b64", "add.u64", address, size - 1), start)
    return out.compute("pred", "setp.lt.u64", distance, out.compute("b64", "add.u64", length, size - 1))


def _copy_to_note(out: Emitter, address: str, size: int, field: Note, guard: str | None) -> None:
    step = min(size, 8)
    for offset in range(0, size, step):
        value = out.compute("b64", "mov.b64", 0)
        out.add(f"ld.volatile.u{step * 8} {value}, [{address}+{offset}]", guard)
        out.add(f"st.local.u{step * 8} {in_note(field + offset)}, {value}", guard)


def _note_new_bytes(write: _Write, address: str, out: Emitter) -> None:
    instruction = write.instruction
    values = instruction.operands[1].items if instruction.name == "st" else ()
    type = _type_of(instruction)
    if not values or "_" in values or bits_of(type) > 64 or len(values) * bits_of(type) != write.size * 8:
        return _copy_to_note(out, address, write.size, Note.NEW_BYTES, None)
    # The stored values are this thread's own, whatever other threads have written since.
    for index, value in enumerate(values):
        out.add(f"st.local.{type} {in_note(Note.NEW_BYTES + index * bits_of(type) // 8)}, {value}")


def _trap_while_watched(out: Emitter, address: str, size: int) -> None:
    def is_over(answer: str) -> str:
        return out.compute("pred", "setp.ne.or.u32", answer, 0, negated(_is_watched(out, address, size)))

    with out.only_if(_is_watched(out, address, size)):
        out.wait(Reason.WRITE, 0, is_over)


def _is_watched(out: Emitter, address: str, size: int) -> str:
    is_watched = out.compute("pred", "mov.pred", 0)
    entry = out.compute("b64", "add.u64", out.compute("b64", "mov.u64", CONTROL), Control.WATCHES.value)
    end = out.compute("b64", "add.u64", entry, MOST_WATCHES * RANGE_BYTES)
    next_watch = out.start_loop()
    out.add(f"or.pred {is_watched}, {is_watched}, {_overlaps(out, address, size, f'[{entry}]', 'ld.volatile.global')}")
    out.add(f"add.u64 {entry}, {entry}, {RANGE_BYTES}")
    out.add(f"bra {next_watch}", guard=out.compute("pred", "setp.lt.u64", entry, end))
    return is_watched
