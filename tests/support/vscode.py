"""Runs real VS Code (code-server) with the extension, and has a scenario of vscode-extension/test drive it."""

import json
import os
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

from support.client import ADAPTER, eventually
from support.editors import editor
from support.programs import ROOT
from support.ssh import free_port

EXTENSION = ROOT / "vscode-extension"

_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.ignoreRecommendations": True,
    "extensions.autoCheckUpdates": False,
    "terminal.integrated.gpuAcceleration": "off",  # Its text is then in the page.
    "cuda-dap.command": ADAPTER,
}
_FLAGS = ["--auth", "none", "--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]


def _answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5).status == 200
    except OSError:
        return False


def make_project(folder, files, *configurations):
    """`files` has for each path in the project the file to copy there."""
    (folder / ".vscode").mkdir(parents=True)
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, folder / name)
    if configurations:
        listed = [{"type": "cuda-dap", **configuration} for configuration in configurations]
        (folder / ".vscode/launch.json").write_text(json.dumps({"configurations": listed}))
    return folder


def drive(scenario, project, settings=None, environment=None, **facts):
    """Returns the scenario's exit status. `facts` are for the scenario, and None in `environment` unsets."""
    data = project.parent / "data"
    for scope in ("User", "Machine"):  # Some settings count in only one of the two.
        (data / scope).mkdir(parents=True)
        (data / scope / "settings.json").write_text(json.dumps({**_SETTINGS, **(settings or {})}))
    server = editor("code-server")
    command = [server, "--user-data-dir", data, "--extensions-dir", data / "extensions", "--config", data / "config"]
    env = {**os.environ, "EXTENSIONS_GALLERY": "{}", **(environment or {})}
    env = {name: str(value) for name, value in env.items() if value is not None}
    env["PATH"] = f"{Path(server).parent}:{env['PATH']}"
    subprocess.run([*command, "--install-extension", EXTENSION / "cuda-dap.vsix"], env=env, check=True)
    address = f"127.0.0.1:{free_port()}"
    with subprocess.Popen([*command, *_FLAGS, "--bind-addr", address], env=env, start_new_session=True) as process:
        try:
            eventually(lambda: _answers(f"http://{address}/healthz"), 120)
            facts |= {
                "url": f"http://{address}/?folder={project}",
                "scenario": scenario,
                "project": str(project),
                "chromium": shutil.which("chromium"),
                "screenshots": os.environ.get("CUDA_DAP_TEST_SCREENSHOTS", str(project.parent)),
            }
            return subprocess.run(["node", f"test/{scenario}.mjs", json.dumps(facts)], cwd=EXTENSION).returncode
        finally:
            os.killpg(process.pid, signal.SIGKILL)
