"""Live kernels through cuda-gdbserver."""

import pytest
from support.client import eventually, is_alive
from support.gdbserver import server
from support.programs import mark

from cuda_dap.system.children import descendants

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("started_for_us", [False, True])
def test_a_kernel_through_the_server(client, gdb, build, started_for_us):
    def debug(**config):
        client.launch(
            mark("tour.cu", "launch"), mark("tour.cu", "call"), program=build("tour.cu"), sysroot="/", **config
        )
        client.stopped()
        host = client.thread
        client.resume()
        # Only now is the copy before the launch sure to have arrived.
        main = next(frame for frame in client.stack(host) if frame["name"] == "main")
        assert client.value("in[5]", frame=main) == "5"
        client.focus("cuda block 1,1,0 thread 5,2,0")
        assert (client.value("i"), client.breakpoint(2)["verified"]) == ("229", True)
        assert client.finish() == 0

    if started_for_us:
        return debug(startServer=True)
    with server(gdb, build("tour.cu")) as (_, port):
        debug(target=f"127.0.0.1:{port}")


@pytest.mark.parametrize("ending", ["disconnect", "terminate"])
@pytest.mark.parametrize("is_stopped", [True, False])
def test_a_kernel_ends_with_the_session(client, build, is_stopped, ending):
    client.launch(*[mark("hang.cu", "spin")] * is_stopped, program=build("hang.cu"), startServer=True, sysroot="/")
    client.stopped() if is_stopped else client.wait_for_output("launched")
    family = descendants(client.process.pid)
    client.request(ending)
    client.event("terminated", timeout=15)
    eventually(lambda: not any(map(is_alive, family)))
