"""cuda-gdb 13.5 and driver 610, which no test can run. The texts follow cuda-gdb's published source."""

import threading
import time

import anyio
import pynvml

from cuda_dap.debugger.coords import Kernel
from cuda_dap.debugger.core.symbols import Symbol
from cuda_dap.debugger.state import launch_stack
from cuda_dap.debugger.state.launch_stack import LaunchCall
from cuda_dap.doctor import tools
from cuda_dap.system import nvml
from cuda_dap.system.gpus import Gpu


def test_a_cubin_in_memory_is_device_code():
    assert Symbol("scale", 0, ".text.scale", "<cuda-cubin:0x5555:0x7777>").on_device
    assert not Symbol("scale", 0, ".text", "/opt/libscale.so").on_device


def test_a_kernel_without_the_parent_column_has_no_known_origin():
    row = {"kernel": "0", "invocation": "k()", "device": "0", "grid": "1", "status": "Active"}
    row |= {"gridDim": "(1,1,1)", "blockDim": "(32,1,1)"}
    assert [Kernel.from_row(each).is_parent_known for each in (row, {**row, "parent": "-"})] == [False, True]


def test_the_hosts_stack_at_a_launch():
    text = (
        "Device Stack Frames:\n#0 scale () at k.cu:4 (0x10)\n\nHost Stack Frames:\n"
        "#1 <unknown> at <unknown> (0x7f00)\n#2 run(int, char const*) at /src/my app.cu:48 (0x4010)\n"
    )
    assert launch_stack.parse(text) == [
        LaunchCall("<unknown>", None, 0),
        LaunchCall("run(int, char const*)", "/src/my app.cu", 48),
    ]


def test_the_driver_is_asked_for_its_version_and_for_uuids(monkeypatch):
    answers = {"Init": None, "Shutdown": None, "SystemGetCudaDriverVersion_v2": 14010}
    for name, answer in {**answers, "DeviceGetHandleByIndex": 1, "DeviceGetUUID": "GPU-1234"}.items():
        monkeypatch.setattr(pynvml, f"nvml{name}", lambda *arguments, answer=answer: answer)
    assert anyio.run(tools.driver_cuda_version) == (14, 1)
    desktop, spare = Gpu("0", "RTX", 89, "610", drives_display=True), Gpu("1", "H100", 90, "610", drives_display=False)
    assert tools.check_gpus([desktop, spare])[0].fix == "Set CUDA_VISIBLE_DEVICES=GPU-1234."


def test_a_hung_driver_is_not_waited_for(monkeypatch):
    released = threading.Event()

    def hang():
        released.wait(60)
        raise pynvml.NVMLError(pynvml.NVML_ERROR_TIMEOUT)

    monkeypatch.setattr(pynvml, "nvmlInit", hang)
    monkeypatch.setattr(nvml, "_SECONDS", 0.1)
    start = time.monotonic()
    assert (nvml.cuda_version(), time.monotonic() - start < 30) == (None, True)
    released.set()
