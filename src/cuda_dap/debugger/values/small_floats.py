"""Gives the 16-bit and 8-bit floats their true values, where cuda-gdb shows something else.

To cuda-gdb, PyTorch's and CUTLASS's are structs around an integer. And it reads `__nv_fp8_e4m3` by IEEE's rules, which
makes infinities and NaNs of the numbers from 256 to 448.
"""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import eight_bit_floats
from cuda_dap.debugger.values import inherited_members, number_types, printed_values, spaces, syntax
from cuda_dap.debugger.values.number_types import BFLOAT16, E4M3, E5M2, FLOAT16, NumberType
from cuda_dap.debugger.values.printed_values import Part
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import definition_of

# For each format: the bits of its fraction, its exponent's bias, and its least magnitude that is not finite.
_FORMATS = {FLOAT16: (10, 15, 0x7C00), BFLOAT16: (7, 127, 0x7F80), E4M3: (3, 7, 0x7F), E5M2: (2, 15, 0x7C)}
_ARITHMETIC = (Kind.UNARY, Kind.BINARY, Kind.CONDITIONAL, Kind.MATHS)
_MAY_HAVE_ANY = re.compile(rf"\{{(?:{'|'.join(number_types.LIBRARY_FLOAT_MEMBERS)}) = |inf|nan\(0x[1-6]\)")


async def in_printed(snapshot: Snapshot, place: Place, source: Expression, printed: str) -> str:
    """Returns a value as cuda-gdb has printed it, with a true number for each such float in it."""
    if not _MAY_HAVE_ANY.search(printed):
        return printed
    pieces, done = [], 0
    for part, path in printed_values.parse(printed).walk():
        if part.start >= done and (eight_bit_floats.may_be_misread(part.text) or _bits_in(part) is not None):
            # Every element has the type of the first, and on the host C++ looks into base classes by itself.
            way = "".join(f".{step}" if step else "[0]" for step in path if not step.startswith("<"))
            definition = await definition_of(snapshot, place, f"{syntax.as_operand(source)}{way}")
            if number := _true_text(part, definition):
                pieces += [printed[done : part.start], number]
                done = part.end
    return "".join([*pieces, printed[done:]])


def _bits_in(part: Part) -> int | None:
    """Returns the integer in a struct that has nothing else, if its member has the name of a library float's."""
    if len(part.parts) != 1:
        return None
    (inner,) = part.parts
    if inner.is_base:
        return _bits_in(inner)
    is_bits = inner.name in number_types.LIBRARY_FLOAT_MEMBERS and not inner.parts and inner.numbers
    return inner.numbers[0] if is_bits else None


def _true_text(part: Part, definition: str) -> str | None:
    known, bits = number_types.library_float(definition), _bits_in(part)
    if known and bits is not None:
        return known.number.text_of(known.number.value_of(bits))
    return eight_bit_floats.corrected(part.text) if number_types.bare(definition) == "__nv_fp8_e4m3" else None


async def in_arithmetic(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Returns an operation with its operands as `float`s, if they are such floats."""
    is_conversion = node.kind is Kind.CAST and re.fullmatch(r"[\w ]+", node.operands[0].text)
    if not (node.kind in _ARITHMETIC or is_conversion):
        return node
    return node.with_operands([await as_number(snapshot, place, operand) for operand in node.operands])


async def as_number(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Returns an expression for the value as a `float`, if it is such a float, and else the expression itself."""
    if not expression.ungrouped.may_be_in_memory or expression.has_effects:
        return expression
    definition = await definition_of(snapshot, place, expression)
    if (known := number_types.library_float(definition)) and known.number in _FORMATS:
        bits = await inherited_members.spelled_out(snapshot, place, syntax.member(expression, known.member))
        return _from_bits(bits, known.number)
    if number_types.bare(definition) == "__nv_fp8_e4m3":
        bits = await spaces.reinterpreted(snapshot, place, expression, "unsigned char[1]")
        return _from_bits(syntax.element(bits, 0), E4M3)
    return expression


def _from_bits(bits: Expression, number: NumberType) -> Expression:
    """Moves the bits to their places in a `float`, and then makes up for the difference between the two biases."""
    fraction, bias, not_finite = _FORMATS[number]
    sign = 1 << (8 * number.size - 1)
    return Expression(
        Kind.REINTERPRETED,
        *("(((float[1])((unsigned int)(", bits, f" & {sign}) << {32 - 8 * number.size} | ("),
        *(bits, f" & {sign - 1}) << {23 - fraction} | (("),
        *(bits, f" & {sign - 1}) >= {not_finite} ? 0x7f800000 : 0)))[0] * {2.0 ** (127 - bias):.17e}f)"),
    )
