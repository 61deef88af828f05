"""Reads variables and memory for a condition, without ever faulting.

A condition may read through a pointer that the program itself would not use. So memory is read only where it is known
to be there. Anywhere else the condition is *undecided* in that thread, and the debugger takes over.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from cuda_dap.ptx.arithmetic import Arithmetic, Value
from cuda_dap.ptx.c_types import FLOAT, UNSIGNED, UNSIGNED_LONG, Category, CType, NotCompilable, pointer_to
from cuda_dap.ptx.emitter import CONTROL, Emitter, negated
from cuda_dap.ptx.layout import MOST_READABLE_RANGES, RANGE_BYTES, Control
from cuda_dap.ptx.syntax import Module, Register


@dataclass(frozen=True)
class Object:
    """Something in memory. In any space but `generic`, it lies inside a variable and is sure to be readable."""

    type: CType
    space: str
    address: str
    is_whole: bool = False  # A pointer leads straight to it, with no arithmetic.


class SafeReads:
    """Emits the reads of one evaluation of a condition. It has no branch that divides a warp."""

    def __init__(self, out: Emitter, module: Module) -> None:
        self.numbers = Arithmetic(out)
        self.is_undecided: str | None = None
        self.wanted_address: str | None = None  # The first that could not be read, or 0.
        self._out = out
        self._is_needed: str | None = None  # It is false where `&&`, `||` or `?:` skip the operand.
        has_reserved_part = module.capability >= 90 and module.version >= (8, 1)
        self._shared_size = "%aggr_smem_size" if has_reserved_part else "%total_smem_size"

    @contextmanager
    def only_where(self, predicate: str) -> Iterator[None]:
        outer = self._is_needed
        self._is_needed = self._both(outer, predicate)
        yield
        self._is_needed = outer

    def require(self, predicate: str, address: str = "0") -> None:
        """Leaves the condition undecided where the predicate is false."""
        out = self._out
        fails = self._both(self._is_needed, out.compute("pred", "not.pred", predicate))
        if self.is_undecided and self.wanted_address:
            self.wanted_address = out.compute("b64", "selp.b64", self.wanted_address, address, self.is_undecided)
            self.is_undecided = out.compute("pred", "or.pred", self.is_undecided, fails)
        else:
            self.wanted_address, self.is_undecided = out.compute("b64", "mov.b64", address), fails

    def in_variable(self, type: CType, space: str, symbol: str, offset: int) -> Object:
        address = self._out.compute("b64", "add.s64", self._out.compute("b64", "mov.u64", symbol), offset)
        return Object(type, space, address)

    def from_register(self, register: Register, type: CType) -> Value:
        if register.bits == 1 and type.is_integer:
            return self.numbers.convert(self.numbers.boolean(register.name), type)
        holds_float = register.type.startswith("f")
        if not 0 < type.size * 8 <= register.bits <= 64 or (holds_float and type.size * 8 != register.bits):
            raise NotCompilable("a variable's register doesn't fit its type")
        bits = self._out.compute(f"b{register.bits}", f"mov.b{register.bits}", register.name)
        if register.bits != type.register_bits:
            bits = self._out.compute(f"b{type.register_bits}", f"cvt.u{type.register_bits}.u{register.bits}", bits)
        return self._from_bits(bits, type)

    def pointed_at(self, pointer: Value, is_whole: bool) -> Object:
        if pointer.type.category not in (Category.POINTER, Category.REFERENCE) or not pointer.type.target:
            raise NotCompilable("it reads through something that is not a plain pointer")
        return Object(pointer.type.target, "generic", pointer.register, is_whole)

    def member(self, owner: Object, name: str) -> Object | None:
        if not (member := owner.type.find_member(name)):
            return None
        return replace(
            owner, type=member.type, address=self._out.compute("b64", "add.s64", owner.address, member.offset)
        )

    def element(self, array: Object, index: Value) -> Object:
        element = array.type.target
        if not (element and element.size and index.type.is_integer):
            raise NotCompilable("an index is not an integer")
        # A read past the end of a shared array is common and harmless, so it only has to stay in shared memory.
        is_bounded = array.type.size and (array.space in ("local", "param", "const", "global") or array.is_whole)
        if not is_bounded:
            return self.pointed_at(self.numbers.binary("+", self.load(array), index), is_whole=False)
        number = self.numbers.convert(index, UNSIGNED_LONG).register
        self.require(self._out.compute("pred", "setp.lt.u64", number, array.type.size // element.size))
        address = self._out.compute("b64", "mad.lo.s64", number, element.size, array.address)
        return replace(array, type=element, address=address)

    def address_of(self, target: Object) -> Value:
        if target.space == "param":
            raise NotCompilable("it takes the address of a kernel's parameter")
        opcode = "mov.b64" if target.space == "generic" else f"cvta.{target.space}.u64"
        return self.numbers.make(pointer_to(target.type), opcode, target.address)

    def load(self, source: Object) -> Value:
        type, out = source.type, self._out
        if type.category is Category.ARRAY and type.target:
            return self.address_of(replace(source, type=type.target))
        if type.category in (Category.STRUCT, Category.OTHER):
            raise NotCompilable("it computes with a value that is neither a number nor a pointer")
        if source.space == "generic":
            misalignment = out.compute("b64", "and.b64", source.address, type.size - 1)
            self.require(out.compute("pred", "setp.eq.b64", misalignment, 0))
            self.require(self._is_readable(source), source.address)
        bits = out.compute(f"b{type.register_bits}", f"mov.b{type.register_bits}", 0)
        is_decided = out.compute("pred", "not.pred", self.is_undecided) if self.is_undecided else None
        guard = self._both(self._is_needed, is_decided) if is_decided else self._is_needed
        space = "" if source.space == "generic" else f".{source.space}"
        out.add(f"ld{space}.u{type.size * 8} {bits}, [{source.address}]", guard)
        return self._from_bits(bits, type)

    def _from_bits(self, bits: str, type: CType) -> Value:
        if type.category is Category.HALF:
            return self.numbers.make(FLOAT, "cvt.f32.f16", self._out.compute("b16", "cvt.u16.u32", bits))
        if type.category is Category.BFLOAT16:
            return self.numbers.make(FLOAT, "shl.b32", bits, 16)
        if type.category is Category.BOOL:
            return self.numbers.convert(self.numbers.make(UNSIGNED, "and.b32", bits, 255), type)
        if type.category in (Category.POINTER, Category.REFERENCE):
            return Value(bits, type)
        return self.numbers.convert(Value(bits, type), type)

    def _is_readable(self, source: Object) -> str:
        out, address = self._out, source.address
        in_shared = out.compute("b32", "cvt.u32.u64", out.compute("b64", "cvta.to.shared.u64", address))
        fits = out.compute("pred", "setp.lt.u32", in_shared, out.compute("b32", "mov.u32", self._shared_size))
        places = [self._both(out.compute("pred", "isspacep.shared", address), fits), self._is_in_known_range(address)]
        if source.is_whole:  # No stray value points into the small windows of these spaces.
            places += [out.compute("pred", f"isspacep.{space}", address) for space in ("local", "const")]
        is_readable = out.reduce("pred", "or.pred", places)
        assert is_readable
        return is_readable

    def _is_in_known_range(self, address: str) -> str:
        """Searches the ranges that the debugger has found readable. The first empty one ends the list."""
        out = self._out
        found, start, size = out.compute("pred", "mov.pred", 0), out.new_register("b64"), out.new_register("b64")
        entry = out.compute("b64", "add.u64", out.compute("b64", "mov.u64", CONTROL), Control.READABLE.value)
        end = out.compute("b64", "add.u64", entry, MOST_READABLE_RANGES * RANGE_BYTES)
        next_range = out.start_loop()
        out.add(f"ld.global.v2.u64 {{{start}, {size}}}, [{entry}]")
        out.add(f"setp.lt.or.u64 {found}, {out.compute('b64', 'sub.u64', address, start)}, {size}, {found}")
        out.add(f"add.u64 {entry}, {entry}, {RANGE_BYTES}")
        is_last = out.compute("pred", "setp.eq.or.u64", size, 0, out.compute("pred", "setp.eq.u64", entry, end))
        out.add(f"bra.uni {next_range}", guard=negated(is_last))
        return found

    def _both(self, first: str | None, second: str) -> str:
        return self._out.compute("pred", "and.pred", first, second) if first else second
