"""Unpacks and checks GPU core dumps before cuda-gdb sees them, because a truncated one crashes it."""

import gzip
import lzma
import mmap
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

import anyio.from_thread
import anyio.to_thread

from cuda_dap.binary import dump_records, elf, repair
from cuda_dap.binary.dump_sections import CORRUPTION
from cuda_dap.system import limits
from cuda_dap.system.errors import SetupError

_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], lzma.LZMAFile | gzip.GzipFile]] = {
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
}
_ARCHIVES = {  # By the offset and the bytes that mark them.
    (0, b"\x28\xb5\x2f\xfd"): "zstd",
    (0, b"BZh"): "bzip2",
    (0, b"PK\x03\x04"): "zip",
    (0, b"\x04\x22\x4d\x18"): "lz4",
    (257, b"ustar"): "tar",
}
_CHUNK = 4 * limits.MIB
_WHY_TRUNCATED = (
    "Driver 580 fails to write a dump with memory if an allocation is larger than 2 MiB and no multiple of 4 KiB; "
    "set CUDA_COREDUMP_GENERATION_FLAGS=skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory "
    "to get one without. Otherwise the process was killed, or the disk filled, while the dump was written."
)


@dataclass
class Dump:
    """An open core dump, and the memory spaces that it holds.

    Our child processes can read it through `path` while it is open. An unpacked copy has no name on disk, so it can't
    be left behind.
    """

    file: BinaryIO
    spaces: frozenset[str]
    exited_faults: list[dump_records.ExitedFault] = field(default_factory=list)
    skips_abort: bool = False
    is_abridged: bool = False  # Whether we have left its global memory out.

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
        return await anyio.to_thread.run_sync(_read_and_repair, path, Dump(file, check(path, file)))
    except BaseException:
        with suppress(OSError):  # On a full disk, closing fails on the bytes that are still buffered.
            file.close()
        raise


def _read_and_repair(path: str, dump: Dump) -> Dump:
    """Fills in the dump's own records, and repairs it. The user's file is never changed, so it is copied first."""
    with mmap.mmap(dump.file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            faults, skips_abort = dump_records.exited_faults(data), dump_records.skips_abort(data)
            patches = repair.missing_addresses(data) | repair.hiding(faults)
        except CORRUPTION:  # It is left for cuda-gdb to report.
            return dump
        dump.exited_faults, dump.skips_abort = faults, skips_abort
        if patches and not dump.file.writable():
            is_large = len(data) > limits.COPIED_DUMP_BYTES
            if is_large and not faults:  # It opens without the repair, and its memory is worth more.
                return dump
            _replace_by_copy(path, dump, data, without_global_memory=is_large)
    repair.apply(dump.file, patches)
    return dump


def _replace_by_copy(path: str, dump: Dump, data: mmap.mmap, without_global_memory: bool) -> None:
    left_out = repair.global_memory(data) if without_global_memory else []
    try:
        with dump.file:
            dump.file = repair.copy_of(data, left_out)
    except OSError as error:
        raise SetupError(f"Cannot copy {path} to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR.") from None
    if left_out:
        dump.spaces, dump.is_abridged = dump.spaces - {"global"}, True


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


def _refuse_archive(path: str, file: BinaryIO) -> None:
    for (offset, magic), kind in _ARCHIVES.items():
        if os.pread(file.fileno(), len(magic), offset) == magic:
            raise SetupError(
                f"{path} is packed with {kind}. Unpack it first: only a dump in xz or gzip opens as it is."
            )


def check(path: str, file: BinaryIO) -> frozenset[str]:
    """Returns the memory spaces that the dump holds. Raises SetupError if it is not a whole GPU core dump."""
    size = os.fstat(file.fileno()).st_size
    if not size:
        raise SetupError(f"The dump {path} is empty. The process may have been killed before it could write it.")
    try:
        outline = elf.outline(file)
    except elf.Truncated as cut:
        raise SetupError(
            f"The dump {path} is truncated: it has {size:,} bytes and needs at least {cut.needed:,}. {_WHY_TRUNCATED}"
        ) from None
    if not outline:
        _refuse_archive(path, file)
        raise SetupError(f"{path} is not a GPU core dump: it is not an ELF file.")
    if outline.kind != elf.CORE:
        raise SetupError(f"{path} is not a GPU core dump: it is an executable, a library or a cubin.")
    if outline.machine != elf.CUDA:
        raise SetupError(f"{path} is not a GPU core dump: it is a CPU core file. GPU dumps usually end in .nvcudmp.")
    if not outline.has_section(".cudbg."):
        raise SetupError(f"The dump {path} is truncated or corrupt: its section table is missing. {_WHY_TRUNCATED}")
    return frozenset(space for space in ("global", "shared", "local") if outline.has_section(f".cudbg.{space}"))
