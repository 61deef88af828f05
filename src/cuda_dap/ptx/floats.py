"""The floating-point formats of PTX, and the numbers that their bits stand for."""

import math
import struct
from enum import Enum


class Format(str, Enum):
    """A format, by its name in PTX."""

    F16 = "f16"
    BF16 = "bf16"
    F32 = "f32"
    F64 = "f64"

    @property
    def bits(self) -> int:
        return int(self.value[-2:])

    @property
    def cpp_name(self) -> str:
        return {"f16": "half", "bf16": "bfloat16", "f32": "float", "f64": "double"}[self.value]

    def decode(self, data: bytes) -> float:
        """Returns the number at the start of the bytes."""
        if self is Format.BF16:  # It is the upper half of a float.
            data = b"\0\0" + data[:2]
        code = {"f16": "<e", "bf16": "<f", "f32": "<f", "f64": "<d"}[self.value]
        number: float = struct.unpack_from(code, data)[0]
        return number

    def text_of(self, number: float) -> str:
        """Returns a number with as many digits as this format holds."""
        digits = {"f16": 5, "bf16": 4, "f32": 9, "f64": 17}[self.value]
        return f"{number:.{digits}g}" if math.isfinite(number) else str(number)


# The types of instructions: the format of their numbers, and how many of those one register holds.
TYPES = {
    "f16": (Format.F16, 1),
    "f16x2": (Format.F16, 2),
    "bf16": (Format.BF16, 1),
    "bf16x2": (Format.BF16, 2),
    "tf32": (Format.F32, 1),
    "f32": (Format.F32, 1),
    "f32x2": (Format.F32, 2),
    "f64": (Format.F64, 1),
}
