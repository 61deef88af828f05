"""Arrays in NumPy's `.npy` files: reading one to compare with, and saving one."""

import os
import tempfile
from dataclasses import dataclass
from typing import IO

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values import number_types
from cuda_dap.debugger.values.number_types import FLOAT16, FLOAT32, NumberType
from cuda_dap.debugger.whole_arrays.numbers import Numbers, Values, in_chunks, readable_part, size_of
from cuda_dap.system.errors import CudaDapError


@dataclass(frozen=True)
class NpyFile:
    """The numbers of a file, which is mapped into memory and so read only as far as needed."""

    values: Values
    number: NumberType

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(self.values.shape) or (1,)

    async def read(self, numbers: "range | Values") -> Values:
        chosen = slice(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        # `flat` is slow, but reshaping would copy the whole of a file that is in Fortran's order.
        flat = self.values.reshape(-1) if self.values.flags.c_contiguous else self.values.flat
        return flat[chosen].astype(self.number.dtype)


def load(path: str) -> NpyFile:
    from numpy.lib.format import open_memmap

    if not os.path.isfile(path):
        raise CudaDapError(f"There is no file {path}.")
    if path.endswith(".npz"):
        raise CudaDapError(f"{path} is an archive of arrays. Save the one to compare with in the .npy format.")
    try:
        values = open_memmap(path, mode="r")  # type: ignore[no-untyped-call, unused-ignore]
    except (OSError, ValueError) as error:
        raise CudaDapError(f"{path} can't be read as one array in NumPy's .npy format: {error}") from None
    if not (number := number_types.of_name(values.dtype.name)):
        raise CudaDapError(f"{path} holds {values.dtype.name}. Save it as plain floats or integers, such as float32.")
    return NpyFile(values, number)


async def save(output: Output, array: Numbers, path: str) -> NumberType:
    """Writes the whole file or none, and returns the type that it has. The format has none for the smallest floats."""
    if os.path.lexists(path):
        raise CudaDapError(f"{path} exists already. Give another name.")
    is_unknown_to_numpy = array.number.is_float and array.number.size < 4 and array.number != FLOAT16
    number = FLOAT32 if is_unknown_to_numpy else array.number
    try:
        with tempfile.TemporaryDirectory(prefix=".cuda-dap-", dir=os.path.dirname(path)) as folder:
            unfinished = os.path.join(folder, "array.npy")
            with open(unfinished, "wb") as file:
                await _write(output, array, number, file)
            os.rename(unfinished, path)
    except OSError as error:
        raise CudaDapError(f"Could not write {path}: {error.strerror}.") from None
    return number


async def _write(output: Output, array: Numbers, number: NumberType, file: IO[bytes]) -> None:
    from numpy.lib.format import write_array_header_1_0

    header = {"descr": number.dtype.str, "fortran_order": False, "shape": array.lengths}
    write_array_header_1_0(file, header)  # type: ignore[no-untyped-call, unused-ignore]
    async with in_chunks(output, "Saving an array", size_of(array)) as chunks:
        for chunk in chunks:
            values, why = await readable_part(array, chunk)
            if why:
                raise CudaDapError(f"Nothing was saved: element {chunk.start + len(values):,} can't be read. {why}")
            file.write(values.astype(number.dtype).tobytes())
