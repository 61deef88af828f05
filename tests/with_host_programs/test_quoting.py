"""Any text reaches real cuda-gdb as it was written."""

import subprocess

from hypothesis import given
from support.strategies import TEXT

from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import parse_fields


def test_quoting_round_trips_any_text_through_cuda_gdb(gdb):
    command = [gdb, "-q", "-nx", "--interpreter=mi4"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        @given(TEXT)
        def round_trip(text):
            process.stdin.write(f"-inferior-tty-set {quote('/' + text)}\n1-inferior-tty-show\n".encode())
            process.stdin.flush()
            reply = next(line for line in process.stdout if line.startswith(b"1^done"))
            assert parse_fields(reply[6:-1].decode())["inferior_tty_terminal"] == "/" + text

        round_trip()
