"""What only some versions of cuda-gdb do, and only on a GPU. The texts are from an H100 with driver 580."""

from types import SimpleNamespace

import anyio
import pytest

from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints.explanations import never_ran
from cuda_dap.debugger.core.reading import unreadable_address
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.targets.driver_log import DriverLog
from cuda_dap.mi import residency
from cuda_dap.mi.records import Notice, parse_fields

NO_CONTEXT = "Returning 201 (CUDA_ERROR_INVALID_CONTEXT) from cuCtxGetDevice_v2"
NO_RESOURCES = "Returning 701 (CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) from cuLaunchKernel"


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        ("16776480 // Resident on GPU", "16776480"),
        ("{x = 1 // Resident on GPU, y = 2 // Resident on GPU} // Resident on GPU", "{x = 1, y = 2}"),
        (r"{34 '\"' // Resident on GPU, 34 '\"' // Resident on GPU}", """{34 '"', 34 '"'}"""),
        (r"\"caf\303\251 // Resident on GPU\" // Resident on GPU", '"café // Resident on GPU"'),
    ],
)
def test_values_lose_the_residency_note(sent, value):
    assert parse_fields(residency.clean_fields(f',value="{sent}",type="T"')) == {"value": value, "type": "T"}


def test_source_lines_keep_the_words_of_the_residency_note():
    line = "12\t    float *weights; // Resident on GPU\n"
    assert residency.clean_text(f"$1 = 3 // Resident on GPU\n{line}") == f"$1 = 3\n{line}"


@pytest.mark.parametrize(
    ("runs_python", "keys", "told"),
    [
        (False, {}, [NO_CONTEXT, NO_RESOURCES]),
        (True, {}, [NO_RESOURCES]),
        (False, {"onAPIError": "hide"}, []),
        (False, {"cuda": {"api_failures": "hide"}}, []),
    ],
)
def test_the_drivers_log_tells_of_failed_calls(runs_python, keys, told):
    debuggee, shown = SimpleNamespace(runs_python=runs_python, launch_error=None, backend_error=None), []
    log = DriverLog(debuggee, Config.model_validate({"program": "app", **keys}), shown.append)
    for message in (NO_CONTEXT, NO_CONTEXT, NO_RESOURCES):
        log.observe(Notice("=cuda-driver-log", f',level="error",message="{message}",thread-id="0xf7e96000"'))
    assert shown == [f"The CUDA driver reports an error: {message}\n" for message in told]
    assert "cuLaunchKernel returned CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES. -G needs more registers" in never_ran(debuggee)


@pytest.mark.parametrize(
    "error",
    [
        "Cannot access memory at address 0x7ffdb84c4b3c",
        "Error: read_global_memory(): failed to read 4 bytes of global memory from 0x7ffdb84c4b3c, error=",
        "Error: read_generic_memory(0, 124, 1, 0): Failed to read generic memory at 0x7ffdb84c4b3c, error=",
    ],
)
def test_a_failed_read_names_its_address(error):
    assert unreadable_address(error) == 0x7FFDB84C4B3C


@pytest.mark.parametrize(
    ("drivers_bytes", "is_repeated"), [(b"\1", True), (b"\3", False), (b"", False)], ids=["old", "new", "unreadable"]
)
def test_a_write_to_managed_memory_is_repeated_only_over_the_drivers_old_bytes(monkeypatch, drivers_bytes, is_repeated):
    written = []

    async def read(snapshot, address, count):
        return drivers_bytes

    async def write(snapshot, address, data):
        written.append((address, data))

    monkeypatch.setattr(memory, "read", read)
    monkeypatch.setattr(memory, "write", write)
    anyio.run(memory.update_drivers_copy, None, 0x7000, b"\3")
    assert written == ([(memory.Address(0x7000, "global"), b"\3")] if is_repeated else [])
