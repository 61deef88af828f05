"""Real clients: Microsoft's test client, VS Code and Neovim."""

import json
import os
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest
from support.client import ADAPTER, eventually
from support.editors import KNOWN, editor, needs_nvim_dap, neovim
from support.programs import PROGRAMS, RECORDED_IN, ROOT, dump, mark
from support.ssh import free_port

from cuda_dap.system.toolchain import find_tool

EXTENSION = ROOT / "vscode-extension"
PRINT, CALL = mark("host.cpp", "print"), mark("tour.cu", "call")
DUMP = {"request": "attach", "coreFile": dump("tour_call"), "sourceFileMap": {RECORDED_IN: str(PROGRAMS)}}

needs_extension = pytest.mark.skipif(
    not (EXTENSION / "cuda-dap.vsix").exists(), reason="needs scripts/package-extension"
)


@needs_extension
def test_microsofts_test_client(build):
    with subprocess.Popen([*ADAPTER, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().rpartition(":")[2].strip()
            command = ["node", "test/testclient.mjs", port, build("host.cpp"), PRINT.path, str(PRINT.line)]
            assert subprocess.run(command, cwd=EXTENSION, timeout=90).returncode == 0
        finally:
            server.terminate()


def answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).status == 200
    except OSError:
        return False


@needs_extension
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.timeout(900)
def test_vscode(build, tmp_path):
    project, lone, data = tmp_path / "project", tmp_path / "lone", tmp_path / "data"
    for folder in (project / ".vscode", lone, data / "User"):
        folder.mkdir(parents=True)
    for source in (CALL.path, PRINT.path, PROGRAMS / "hang.cu", dump("tour_call"), dump("hang_small")):
        shutil.copy2(source, project)
    folders = {"sourceFileMap": {RECORDED_IN: str(project), str(PROGRAMS): str(project)}}
    configurations = [
        {"name": "Dump", "type": "cuda-dap", "request": "attach", "coreFile": "tour_call.nvcudmp.xz", **folders},
        {"name": "Host", "type": "cuda-dap", "request": "launch", "program": build("host.cpp"), **folders},
    ]
    (project / ".vscode/launch.json").write_text(json.dumps({"configurations": configurations}))
    (lone / "lone.cu").write_text("int main() {\n    int answer = 42;\n    return answer;\n}\n")
    settings = {
        "workbench.startupEditor": "none",
        "debug.openDebug": "openOnSessionStart",
    }
    settings |= {
        "workbench.colorTheme": "Default Dark Modern",
        "chat.disableAIFeatures": True,
        "extensions.ignoreRecommendations": True,
    }
    settings |= {"workbench.secondarySideBar.defaultVisibility": "hidden", "extensions.autoCheckUpdates": False}
    (data / "User/settings.json").write_text(json.dumps(settings))
    command = [
        editor("code-server"),
        "--user-data-dir",
        data,
        "--extensions-dir",
        data / "extensions",
        "--config",
        data / "config",
    ]
    env = {**os.environ, "EXTENSIONS_GALLERY": "{}", "PATH": f"{Path(command[0]).parent}:{os.environ['PATH']}"}
    subprocess.run([*command, "--install-extension", EXTENSION / "cuda-dap.vsix"], env=env, check=True)
    address = f"127.0.0.1:{free_port()}"
    command += [
        "--auth",
        "none",
        "--bind-addr",
        address,
        "--disable-telemetry",
        "--disable-update-check",
        "--disable-workspace-trust",
    ]
    with subprocess.Popen(command, env=env, start_new_session=True) as server:
        try:
            eventually(lambda: answers(f"http://{address}/healthz"), 120)
            screenshots = os.environ.get("CUDA_DAP_TEST_SCREENSHOTS", tmp_path)
            steps = [
                "node",
                "test/vscode.mjs",
                f"http://{address}/?folder={project}",
                shutil.which("chromium"),
                screenshots,
            ]
            more = {"HOST_LINE": str(PRINT.line), "LONE_FOLDER": str(lone) if find_tool("nvcc") else ""}
            more["ADAPTER_ON_PATH"] = shutil.which("cuda-dap", path=f"{env['PATH']}:{Path.home()}/.local/bin") or ""
            assert subprocess.run(steps, cwd=EXTENSION, env={**os.environ, **more}).returncode == 0
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@needs_nvim_dap
def test_neovim(tmp_path, build):
    assert neovim(tmp_path, CALL, DUMP, focus="thread 5,2,0", expression="i") == KNOWN
    seen = neovim(tmp_path, PRINT, {"program": build("host.cpp")}, step=True, expression="total")
    assert seen == {"line": PRINT.line, "stepped_to": PRINT.line + 1, "value": "285"}
