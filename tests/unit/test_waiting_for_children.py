"""Jobs and the sanitizer may run for hours, and the adapter must sleep meanwhile."""

import resource
import subprocess

import anyio

from cuda_dap.system.children import wait_for_end


def test_waiting_for_a_process_does_not_poll():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    with subprocess.Popen(["sh", "-c", "sleep 1; exit 3"]) as process:
        anyio.run(wait_for_end, process)
        assert process.returncode == 3
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - before < 100  # Polling every 5 ms sleeps 200 times.
