import fcntl
import hashlib
import os
import subprocess

import anyio
import pytest
from support.client import Client
from support.programs import PROGRAMS, RECORDED_IN, dump

from cuda_dap.system.installer import install_debugger
from cuda_dap.system.toolchain import find_debugger, find_tool, has_gpu

# `system` stands for the cuda-gdb that a launch would find.
VERSIONS = os.environ.get("CUDA_DAP_TEST_GDBS", "13.2,12.9").split(",")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: bool(item.get_closest_marker("alone")))  # Last, so that they keep no worker waiting.
    reason = "needs an NVIDIA GPU" if not has_gpu() else None if find_tool("nvcc") else "needs nvcc"
    for item in items:
        if reason and item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.skip(reason=reason))


def debugger(version):
    return find_debugger() if version == "system" else anyio.run(install_debugger, version)


@pytest.fixture(scope="session", autouse=True)
def default_gdb():
    """The first version is the one that the command line and the single-version tests get."""
    os.environ["CUDA_DAP_GDB"] = path = debugger(VERSIONS[0])
    return path


@pytest.fixture(scope="session", params=VERSIONS)
def gdb(request, default_gdb):
    return debugger(request.param)


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """The same for all workers."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base


@pytest.fixture(autouse=True)
def gpu_turn(request, common_folder):
    """Debuggers that share a GPU can stall each other (docs/limits.md), so a test with many GPU halts has it alone."""
    with open(common_folder / "gpu.lock", "w") as gpu:
        if request.node.get_closest_marker("gpu"):
            fcntl.flock(gpu, fcntl.LOCK_EX if request.node.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


@pytest.fixture(scope="session")
def build(common_folder):
    """Builds a file of tests/programs once for all workers."""
    folder = common_folder / "built"

    def run(name, *flags):
        source = PROGRAMS / name
        target = folder / hashlib.sha1(repr(flags).encode()).hexdigest()[:8] / source.stem
        target.parent.mkdir(parents=True, exist_ok=True)
        command = ["g++" if source.suffix == ".cpp" else "gcc", *(flags or ["-g"]), "-pthread"]
        if name == "ranks.c":
            command[0] = "mpicc"
        elif source.suffix == ".cu":
            if not (nvcc := find_tool("nvcc")):
                pytest.skip("needs nvcc")
            arch = [] if any("-arch" in flag for flag in flags) else ["-arch=native" if has_gpu() else "-arch=sm_90"]
            command = [nvcc, *(flags or ["-g", "-G"]), *arch]
        with open(f"{target}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not target.exists():
                subprocess.run([*command, str(source), "-o", str(target)], check=True)
        return str(target)

    return run


@pytest.fixture
def connect():
    clients = []

    def run(*arguments, **options):
        clients.append(Client(*arguments, **options))
        return clients[-1]

    yield run
    for client in reversed(clients):
        client.close()


@pytest.fixture
def client(connect, gdb):
    """Runs the test with each version of cuda-gdb."""
    return connect(gdb)


@pytest.fixture
def open_dump(connect, gdb):
    def run(name, config=None, **capabilities):
        client = connect(gdb, **capabilities)
        client.launch(coreFile=dump(name), sourceFileMap={RECORDED_IN: str(PROGRAMS)}, **config or {})
        client.stop = client.stopped()
        return client

    return run
