"""What the adapter refuses before any session starts."""

import json
import resource
import subprocess
import time

import pytest
from support.client import ADAPTER, framed
from support.programs import cli

from cuda_dap.protocol import framing
from cuda_dap.system import limits


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"Content-Length: 99999999999\r\n\r\n", "over the limit"),
        (b"Content-Type: " + b"x" * limits.HEADER_BYTES, "longer than"),
        (b"Content-Length: -1\r\n\r\n", "no valid Content-Length"),
        (framed(b"[" * 1_000_000), "levels deep"),
        (framed(b"{nope"), "not valid JSON"),
        (framed(b'"\\' * 200 + b"[" * 200), "not valid JSON"),
        (framed(json.dumps({"type": "request"}).encode()), "not a request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits_are_refused_quickly_under_a_memory_cap(data, complaint):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    done = subprocess.run(ADAPTER, input=data, capture_output=True, timeout=20, preexec_fn=cap)
    assert complaint.encode() in done.stdout + done.stderr
    assert b"Traceback" not in done.stdout + done.stderr


def test_another_host_needs_an_opt_in():
    done = cli("--port", "0", "--host", "0.0.0.0", timeout=20)
    assert (done.returncode, "ssh" in done.stderr, "--allow-remote" in done.stderr) == (1, True, True)
    assert "no port 99999" in cli("--port", 99999, timeout=20).stderr


@pytest.mark.parametrize("is_last", [True, False])
def test_a_request_with_millions_of_levels_is_refused_at_once(is_last):
    members = [b'"seq":7,"type":"request","command":"evaluate"', b'"arguments":' + b"[" * 8_000_000 + b"]" * 8_000_000]
    started = time.process_time()
    with pytest.raises(framing.BadMessage, match="levels deep") as refusal:
        framing.decode(b"{%s}" % b",".join(members if is_last else members[::-1]))
    assert refusal.value.request == {"seq": 7, "command": "evaluate"}
    assert time.process_time() - started < 2
