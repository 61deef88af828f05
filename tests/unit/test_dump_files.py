"""Reading a dump's file, before cuda-gdb sees it."""

import lzma

import anyio
from hypothesis import given
from hypothesis import strategies as st
from support.programs import dump

from cuda_dap.binary.dumpfile import open_dump
from cuda_dap.system.errors import CudaDapError


def test_damaged_dumps_open_or_are_refused_in_words(tmp_path):
    with lzma.open(dump("fault_address_light")) as packed:
        whole = packed.read()
    places = st.integers(0, 63) | st.integers(len(whole) - 30_000, len(whole) - 1)

    @given(st.dictionaries(places, st.integers(0, 255), max_size=6), st.sampled_from([len(whole), 5, 63, 1000]))
    def check(changes, length):
        data = bytearray(whole)
        for offset, byte in changes.items():
            data[offset] = byte
        (tmp_path / "dump").write_bytes(data[:length])
        try:
            anyio.run(open_dump, str(tmp_path / "dump")).close()
        except CudaDapError as error:
            assert str(tmp_path) in str(error)

    check()
