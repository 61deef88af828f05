"""Unpacks and checks GPU core dumps before cuda-gdb sees them, because a truncated one crashes it."""

import gzip
import lzma
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

import anyio.from_thread
import anyio.to_thread

from cuda_dap.binary import elf, repair
from cuda_dap.system import limits
from cuda_dap.system.errors import SetupError

_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], lzma.LZMAFile | gzip.GzipFile]] = {
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
}
_CHUNK = 4 * limits.MIB
_LARGEST_COPY = 2 * limits.GIB


@dataclass
class Dump:
    """An open core dump, and the memory spaces that it holds.

    Our child processes can read it through `path` while it is open. An unpacked copy has no name on disk, so it can't
    be left behind.
    """

    file: BinaryIO
    spaces: frozenset[str]

    @property
    def path(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self.file.fileno()}"

    def close(self) -> None:
        self.file.close()


async def open_dump(path: str, report: Callable[[str], None] = lambda message: None) -> Dump:
    if os.path.exists(path) and not os.path.isfile(path):
        raise SetupError(f"The dump {path} is not a regular file.")
    try:
        file: BinaryIO = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise SetupError(f"Cannot read the dump {path}: {error.strerror}.") from None
    try:
        start = file.read(6)
        if decompressor := next((opener for magic, opener in _DECOMPRESSORS.items() if start.startswith(magic)), None):
            with file as packed:
                file = tempfile.TemporaryFile()  # noqa: SIM115
                await anyio.to_thread.run_sync(_unpack, path, packed, decompressor, file, report)
        spaces = _check(path, file)
        file = await anyio.to_thread.run_sync(_repaired, file)
        return Dump(file, spaces)
    except BaseException:
        file.close()
        raise


def _repaired(file: BinaryIO) -> BinaryIO:
    """Returns the dump with the patches of `repair` applied.

    The user's own file is never changed, so it is copied first. One that is too large to copy stays unrepaired.
    """
    patches = repair.needed_patches(file.fileno())
    if patches and not file.writable():
        if os.fstat(file.fileno()).st_size > _LARGEST_COPY:
            return file
        with file as original:
            file = tempfile.TemporaryFile()  # noqa: SIM115
            original.seek(0)
            shutil.copyfileobj(original, file)
            file.flush()
    for offset, data in patches.items():
        os.pwrite(file.fileno(), data, offset)
    return file


def _unpack(
    path: str,
    packed: BinaryIO,
    decompressor: Callable[[BinaryIO], lzma.LZMAFile | gzip.GzipFile],
    plain: BinaryIO,
    report: Callable[[str], None],
) -> None:
    packed.seek(0)
    packed_size, shown = os.fstat(packed.fileno()).st_size, 0
    try:
        source = decompressor(packed)
        while chunk := source.read(_CHUNK):
            anyio.from_thread.check_cancelled()
            plain.write(chunk)
            if plain.tell() == len(chunk) and not chunk.startswith(elf.MAGIC):
                break
            if plain.tell() > limits.UNPACKED_DUMP_BYTES:
                raise SetupError(f"{path} unpacks to more than {limits.UNPACKED_DUMP_BYTES // limits.GIB} GiB.")
            percent = 100 * packed.tell() // packed_size
            if percent >= shown + 5:
                shown = percent
                anyio.from_thread.run_sync(report, f"unpacking, {percent}%")
        plain.flush()
    except EOFError:
        raise SetupError(f"The dump {path} is truncated: its compressed stream ends early.") from None
    except (lzma.LZMAError, zlib.error, gzip.BadGzipFile) as error:
        raise SetupError(f"The dump {path} is corrupt: {error}.") from None
    except OSError as error:
        raise SetupError(f"Cannot unpack {path} in {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR.") from None


def _check(path: str, file: BinaryIO) -> frozenset[str]:
    """Returns the memory spaces that the dump holds. Raises SetupError if it is not a whole GPU core dump."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        raise SetupError(f"The dump {path} is empty. The process may have been killed before it could write it.")
    try:
        outline = elf.outline(file)
    except elf.Truncated as cut:
        raise SetupError(
            f"The dump {path} is truncated: it has {size:,} bytes and needs at least {cut.needed:,}. "
            "The process may have been killed, or the disk have filled, while it was written."
        ) from None
    if not outline:
        raise SetupError(f"{path} is not a GPU core dump: it is not an ELF file.")
    if outline.kind != elf.CORE:
        raise SetupError(f"{path} is not a GPU core dump: it is an executable, a library or a cubin.")
    if outline.machine != elf.CUDA:
        raise SetupError(f"{path} is not a GPU core dump: it is a CPU core file. GPU dumps usually end in .nvcudmp.")
    if not outline.has_section(".cudbg."):
        raise SetupError(f"The dump {path} is truncated or corrupt: its section table is missing.")
    return frozenset(space for space in ("global", "shared", "local") if outline.has_section(f".cudbg.{space}"))
