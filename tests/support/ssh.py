"""A real sshd on loopback, with keys of its own."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.client import eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def sshd(folder):
    """Yields ssh's arguments for it, without the host."""
    if not (server := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs sshd")
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    port = free_port()
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": folder / "host",
        "AuthorizedKeysFile": folder / "user.pub",
    }
    settings |= {
        "StrictModes": "no",
        "UsePAM": "yes" if os.geteuid() == 0 else "no",
        "PidFile": "none",
        "PasswordAuthentication": "no",
    }
    options = [f"-o{key}={value}" for key, value in settings.items()]
    arguments = ["-F", "/dev/null", "-p", str(port), "-i", str(folder / "user"), "-l", getpass.getuser()]
    arguments += ["-oStrictHostKeyChecking=no", f"-oUserKnownHostsFile={folder / 'known'}", "-oLogLevel=error"]
    with subprocess.Popen([server, "-D", "-f", "/dev/null", *options]) as process:
        try:
            eventually(lambda: subprocess.run(["ssh", *arguments, "127.0.0.1", "true"]).returncode == 0)
            yield arguments
        finally:
            process.kill()
