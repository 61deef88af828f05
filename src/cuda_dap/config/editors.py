"""Configurations that are ready to paste into each editor."""

import json
import shlex
from pathlib import Path

VSCODE_SNIPPETS: list[dict[str, object]] = [
    {"name": name, "type": "cuda-dap", "request": request, **keys}
    for name, request, keys in (
        ("CUDA: Launch", "launch", {"program": "${workspaceFolder}/a.out", "cwd": "${workspaceFolder}"}),
        ("CUDA: Launch Python", "launch", {"program": "${file}", "cwd": "${workspaceFolder}"}),
        ("CUDA: Find the first NaN", "launch", {"program": "${workspaceFolder}/a.out", "checks": ["nan"]}),
        ("CUDA: Find the first NaN in Python", "launch", {"program": "${file}", "checks": ["nan"]}),
        ("CUDA: Watch device memory", "launch", {"program": "${workspaceFolder}/a.out", "checks": ["writes"]}),
        (
            "CUDA: Check memory and races",
            "launch",
            {"program": "${workspaceFolder}/a.out", "checks": ["memory", "race"]},
        ),
        ("CUDA: Attach", "attach", {"processId": "${command:pickProcess}"}),
        ("CUDA: Open a core dump", "attach", {"coreFile": "${workspaceFolder}/core.nvcudmp"}),
        (
            "CUDA: Launch under MPI",
            "launch",
            {"program": "${workspaceFolder}/a.out", "launcher": ["mpirun", "-np", "2"]},
        ),
    )
]

_HELIX_WORKAROUNDS = 'workarounds = ["helix"]'
_HELIX_PROGRAM = '{ name = "program", completion = "filename" }'
_HELIX_TEMPLATES = (
    ("launch", "launch", _HELIX_PROGRAM, 'program = "{0}"'),
    ("check", "launch", _HELIX_PROGRAM + ', { name = "check", default = "nan" }', 'program = "{0}", checks = ["{1}"]'),
    ("attach", "attach", '"pid"', 'processId = "{0}"'),
    ("dump", "attach", '{ name = "dump", completion = "filename" }', 'coreFile = "{0}"'),
)


def vscode(command: list[str]) -> str:
    return json.dumps({"version": "0.2.0", "configurations": VSCODE_SNIPPETS}, indent=4)


def nvim(command: list[str]) -> str:
    module = Path(__file__).with_name("cuda-dap.lua").read_text()
    words = ", ".join(json.dumps(word, ensure_ascii=False) for word in command)
    return module.replace('{ "cuda-dap" }', f"{{ {words} }}", 1).rstrip()


def helix(command: list[str]) -> str:
    """Returns the entries for languages.toml. Helix takes .cu files for C++."""
    program, *arguments = (json.dumps(word, ensure_ascii=False) for word in command)
    parts = ["# cuda-dap for Helix. Add this to ~/.config/helix/languages.toml."]
    for language in ("cpp", "python"):
        parts.append(
            f'[[language]]\nname = "{language}"\n\n[language.debugger]\nname = "cuda-dap"\ntransport = "stdio"\n'
            f"command = {program}\nargs = [{', '.join(arguments)}]"
        )
        for name, request, questions, keys in _HELIX_TEMPLATES:
            parts.append(
                f'[[language.debugger.templates]]\nname = "{name}"\nrequest = "{request}"\n'
                f"completion = [{questions}]\nargs = {{ {keys}, {_HELIX_WORKAROUNDS} }}"
            )
    return "\n\n".join(parts)


def jetbrains(command: list[str]) -> str:
    """Returns one JSON object with a part for CLion's own DAP support, and the files of an LSP4IJ template."""
    clion = {
        "name": "cuda-dap",
        "executable": command[0],
        "arguments": shlex.join(command[1:]),
        "communicateVia": "stdin/stdout",
        "launchParameters": {
            "program": "$Executable$",
            "args": "$Arguments$",
            "cwd": "$WorkingDir$",
            "env": "$Environment$",
        },
        "attachParameters": {"processId": "$Pid$"},
    }
    lsp4ij = {
        "template.json": {
            "id": "cuda-dap",
            "name": "cuda-dap",
            "launch": {"default": shlex.join([*command, "--port", "0"])},
            "debugServerReadyPattern": "DAP server listening at: ${address}:${port}",
            "fileTypeMappings": [{"fileType": {"patterns": ["*.cu", "*.cuh", "*.c", "*.cpp", "*.h", "*.hpp", "*.py"]}}],
        },
        "launch.json": VSCODE_SNIPPETS[0],
    }
    return json.dumps({"clion": clion, "lsp4ij": lsp4ij}, indent=4)
