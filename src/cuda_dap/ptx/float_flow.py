"""Says what each instruction of a function does with floats: it computes one, copies one, or lets one leave."""

import re
from dataclasses import dataclass

from cuda_dap.ptx.floats import TYPES, Format
from cuda_dap.ptx.syntax import Function, Instruction, Operand, Register

MATRIX_PRODUCT = "mma"
NAN_CONSTANT = "constant"

_ARITHMETIC = {
    *("add", "sub", "mul", "fma", "mad", "div", "rcp", "sqrt", "rsqrt", "lg2", "ex2", "sin", "cos", "tanh"),
    *("abs", "neg", "min", "max", "copysign"),
}
# Maths functions also take floats apart and put them together with these, as when they copy a sign.
_COPIES = {"mov", "selp", "prmt", "and", "or", "xor", "shl", "shr"}
# These put a value into memory, or hand it to other threads or to another function.
_EXITS = {"st", "atom", "red", "shfl", "stmatrix", "movmatrix", "sust", "multimem", "mma", "wmma", "wgmma", "tcgen05"}
# Inlined maths functions return these for an argument outside their domain. C's `NAN` has other bits.
_MATHS_NANS = {"0f7fffffff", "0dfff8000000000000"}
_PART_OF_VECTOR = re.compile(r"[%$\w]+\.[xyzwrgba]")
_TINY_FLOAT = re.compile(r"u?e\dm\d")


@dataclass(frozen=True)
class Number:
    """One float in an operand, which is a register or a literal. A packed register holds two."""

    text: str
    register: Register | None
    format: Format
    half: int | None = None  # 0 is the lower one.


@dataclass(frozen=True)
class Result:
    """One number that an operation gives, and the numbers of the same thread that it is made from."""

    number: Number
    inputs: tuple[Number, ...]


@dataclass(frozen=True)
class Computation:
    """An operation that may give a NaN or an infinity."""

    instruction: Instruction
    operation: str  # An instruction's name, a maths function's name, or NAN_CONSTANT.
    results: tuple[Result, ...]

    @property
    def passes_bad_inputs_on(self) -> bool:
        """Whether a NaN or an infinity among its inputs always shows in its result."""
        is_clamped = any(modifier.startswith(("sat", "relu")) for modifier in self.instruction.modifiers)
        is_plain = self.operation in ("add", "sub", "mul", "fma", "mad", "neg", "abs")
        return is_plain and not is_clamped and not self.instruction.guard

    @property
    def sources(self) -> list[Register]:
        inputs = (number.register for result in self.results for number in result.inputs)
        return list(dict.fromkeys(register for register in inputs if register))


@dataclass(frozen=True)
class Copy:
    """An instruction that passes on its sources' bits. One that makes no float is a copy of nothing."""

    instruction: Instruction
    sources: list[Register]

    @property
    def is_whole(self) -> bool:
        """Whether the result is exactly one of the sources."""
        is_plain = all(len(operand.items) == 1 for operand in self.instruction.operands)
        return is_plain and self.instruction.name in ("mov", "selp")


@dataclass(frozen=True)
class Fragment:
    """One thread's part of a matrix. A register holds two numbers of a 16-bit format."""

    items: tuple[str, ...]
    format: Format


@dataclass(frozen=True, eq=False)
class MatrixProduct:
    """D = A * B + C on a tensor core."""

    instruction: Instruction
    d: Fragment
    a: Fragment
    b: Fragment
    c: Fragment


@dataclass(frozen=True)
class Flow:
    """What one instruction does. The values of the `leaving` registers go where we can't follow them."""

    step: Computation | Copy
    leaving: list[Register]
    product: MatrixProduct | None = None
    is_unchecked: bool = False  # It makes floats in a way that we can't test.


def flows_of(function: Function, maths_functions: set[str], is_optimised: bool) -> dict[Instruction, Flow]:
    """`maths_functions` have no lines. A call to one counts as one operation, whatever it does inside."""
    flows = {instruction: _flow_of(instruction, is_optimised) for instruction in function.instructions}
    instructions = function.instructions
    for index, call in enumerate(instructions):
        if call.name == "call" and len(call.operands) == 3 and call.operands[1].text in maths_functions:
            first_argument = max(index - len(call.operands[2].items), 0)
            flows.update(_maths_call(instructions[first_argument:index], call, instructions[index + 1 : index + 2]))
    return flows


def _flow_of(instruction: Instruction, is_optimised: bool) -> Flow:
    name, operands = instruction.name, instruction.operands
    if name in _EXITS:
        product = _matrix_product(instruction)
        is_unchecked = not product and _computes_unseen(instruction)
        return Flow(Copy(instruction, []), instruction.registers_in(*operands[1:]), product, is_unchecked)
    if any(_PART_OF_VECTOR.fullmatch(operand.text) for operand in operands) and name in (*_ARITHMETIC, "cvt"):
        return Flow(Copy(instruction, []), [], is_unchecked=bool(_types_of(instruction)))
    if computation := _arithmetic(instruction) or _conversion(instruction):
        return Flow(computation, [])
    if is_optimised and (constant := _nan_constant(instruction)):
        return Flow(constant, [])
    is_to_or_from_tiny_float = name == "cvt" and any(map(_TINY_FLOAT.match, instruction.modifiers))
    if name in _COPIES or is_to_or_from_tiny_float:
        return Flow(Copy(instruction, instruction.registers_in(*operands[1:3])), [])
    return Flow(Copy(instruction, []), [], is_unchecked=name in _ARITHMETIC and bool(_types_of(instruction)))


def _types_of(instruction: Instruction) -> list[str]:
    return [modifier for modifier in instruction.modifiers if modifier in TYPES]


def _numbers(instruction: Instruction, text: str, type: str) -> list[Number]:
    format, count = TYPES[type]
    register = instruction.scope.find(text)
    return [Number(text, register, format, half) for half in ((0, 1) if count == 2 else (None,))]


def _arithmetic(instruction: Instruction) -> Computation | None:
    types = _types_of(instruction)
    if instruction.name not in _ARITHMETIC or len(types) != 1 or not instruction.written:
        return None
    columns = [_numbers(instruction, operand.text, types[0]) for operand in instruction.operands]
    results = tuple(Result(row[0], row[1:4]) for row in zip(*columns, strict=True))
    return Computation(instruction, instruction.name, results)


def _conversion(instruction: Instruction) -> Computation | None:
    if instruction.name != "cvt" or not instruction.written or any(map(_TINY_FLOAT.match, instruction.modifiers)):
        return None
    types, (target, *sources) = _types_of(instruction), instruction.operands
    if types == ["f16"] and instruction.modifiers[-1] != "f16":  # No other float is too small for an integer.
        return Computation(instruction, "cvt", (Result(_numbers(instruction, target.text, "f16")[0], ()),))
    if len(types) != 2:
        return None
    # Of two sources, the first goes into the upper half. A third operand only holds random bits for rounding.
    outputs = _numbers(instruction, target.text, types[0])
    inputs = [_numbers(instruction, source.text, types[1])[0] for source in reversed(sources[: len(outputs)])]
    results = tuple(Result(output, (number,)) for output, number in zip(outputs, inputs, strict=False))
    return Computation(instruction, "cvt", results)


def _nan_constant(instruction: Instruction) -> Computation | None:
    if instruction.name not in ("mov", "selp") or len(instruction.written) != 1:
        return None
    target, *sources = [operand.text for operand in instruction.operands[:3]]
    constant = next((text.lower() for text in sources if text.lower() in _MATHS_NANS), None)
    if not constant:
        return None
    type = "f32" if constant.startswith("0f") else "f64"
    others = tuple(_numbers(instruction, text, type)[0] for text in sources if text.lower() != constant)
    return Computation(instruction, NAN_CONSTANT, (Result(_numbers(instruction, target, type)[0], others),))


def _matrix_product(instruction: Instruction) -> MatrixProduct | None:
    """Returns a tensor core's product, if its operands are floats in registers."""
    is_product = instruction.name == "mma" or (instruction.name == "wmma" and "mma" in instruction.modifiers)
    types = _types_of(instruction)
    if instruction.name == "wmma" and len(types) == 2:  # This older form leaves out that A and B are halves.
        types[1:1] = ["f16", "f16"]
    if not is_product or len(types) != 4 or len(instruction.operands) < 4:
        return None
    operands = zip(instruction.operands, types, strict=False)
    return MatrixProduct(instruction, *(Fragment(operand.items, TYPES[type][0]) for operand, type in operands))


def _computes_unseen(instruction: Instruction) -> bool:
    """Whether it adds floats in memory, or multiplies matrices whose elements we can't read."""
    modifiers = instruction.modifiers
    if instruction.name in ("atom", "red"):
        return "add" in modifiers and bool(_types_of(instruction))
    is_product = instruction.name == "mma" or "mma" in modifiers or "mma_async" in modifiers
    return is_product and "s32" not in modifiers


def _maths_call(stores: list[Instruction], call: Instruction, loads: list[Instruction]) -> dict[Instruction, Flow]:
    """Returns the flows of a call that has a store before it for each argument, and a load of its result after it."""
    passes = [*stores, *loads]
    is_usual = all(
        "param" in each.modifiers and len(each.operands) == 2 and each.scope is call.scope for each in passes
    )
    if not is_usual or [each.name for each in passes] != ["st"] * len(stores) + ["ld"]:
        return {}
    arguments = [_passed_float(store, store.operands[1]) for store in stores]
    result = _passed_float(loads[0], loads[0].operands[0])
    # A function that takes a pointer may return a NaN that it has only loaded.
    takes_pointer = any(
        not number and store.modifiers[-1].endswith("64") for number, store in zip(arguments, stores, strict=True)
    )
    inputs = tuple(number for number in arguments if number)
    if takes_pointer or not (inputs and result and result.register):
        return {}
    computation = Computation(loads[0], call.operands[1].text, (Result(result, inputs),))
    return {**{store: Flow(Copy(store, []), []) for store in stores}, loads[0]: Flow(computation, [])}


def _passed_float(instruction: Instruction, operand: Operand) -> Number | None:
    register = instruction.scope.find(operand.text)
    for type in (instruction.modifiers[-1], register.type if register else ""):
        if type in ("f32", "f64") and len(operand.items) == 1:
            return Number(operand.text, register, Format(type))
    return None
