"""The fixtures of all test folders. CONTRIBUTING.md says what each folder needs."""

import fcntl
import hashlib
import os
import re
import subprocess

import pytest
from hypothesis import settings
from support.client import Client, eventually
from support.debuggers import VERSIONS, debugger
from support.programs import PROGRAMS, RECORDED_IN, dump
from support.recording.sessions import IS_RECORDING, RECORDINGS, Session

from cuda_dap.system.toolchain import find_tool, has_gpu

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if IS_RECORDING and "recorded" in item.fixturenames:
            item.add_marker(pytest.mark.gpu)
            item.add_marker(pytest.mark.alone)
    items.sort(key=lambda item: bool(item.get_closest_marker("alone")))  # Last, so that they keep no worker waiting.
    reason = "needs an NVIDIA GPU" if not has_gpu() else None if find_tool("nvcc") else "needs nvcc"
    for item in items:
        if reason and item.get_closest_marker("gpu"):
            item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(scope="session")
def default_gdb():
    """The first version is the one that the command line and the single-version tests get."""
    return debugger(VERSIONS[0])


@pytest.fixture(autouse=True)
def gdb_in_environment(request, monkeypatch):
    """Tells adapters which cuda-gdb to use. Unit tests get none, since an adapter starts any that it can find."""
    is_unit_test = request.path.parent.name == "unit"
    monkeypatch.setenv("CUDA_DAP_GDB", "/absent" if is_unit_test else request.getfixturevalue("default_gdb"))


@pytest.fixture(scope="session", params=VERSIONS)
def gdb(request):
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


@pytest.fixture
def job(connect):
    def start(point, ranks, **config):
        """Returns the parent, and a child for each rank, as an editor would start them."""
        parent, asked = connect(supportsStartDebuggingRequest=True), []
        parent.on_request = lambda message: asked.append(message["arguments"]["configuration"]) or {}
        parent.launch(ranks=ranks, **config)
        eventually(lambda: len(asked) == len(ranks), 60)
        assert {child["type"] for child in asked} == {"cuda-dap"}
        return parent, {child["name"]: connect().launch(point, **child) for child in asked}

    return start


@pytest.fixture
def family(connect):
    def start(*points, **config):
        """Returns the parent, and a function that starts the next child's session as an editor would."""
        parent, asked = connect(supportsStartDebuggingRequest=True), []
        parent.on_request = lambda message: asked.append(message["arguments"]["configuration"]) or {}
        parent.launch(*points, subProcess=True, **config)

        def next_child(*more_points):
            eventually(lambda: asked, 60)
            return connect().launch(*points, *more_points, **asked.pop(0))

        return parent, next_child

    return start


@pytest.fixture
def recorded(request, tmp_path, default_gdb):
    """`with recorded("tour.cu") as client` replays the test's recording, or makes it if CUDA_DAP_TEST_RECORD=1."""
    name = re.sub(r"\W+", "_", request.node.name.removeprefix("test_")).strip("_")
    return Session(RECORDINGS / f"{name}.tar.xz", tmp_path, default_gdb, is_live=IS_RECORDING).client
