"""Stands in for compute-sanitizer. It keeps the files and the exit status of each real run, or plays them back."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.recording.placeholders import Placeholders
from support.recording.replayer import UNANSWERED

_TEXT_FILES = ("--log-file", "--save")


def _path_after(option):
    return Path(sys.argv[sys.argv.index(option) + 1]) if option in sys.argv else None


def _arguments(placeholders):
    """Returns our arguments, without the adapter's temporary folder."""
    temporary = str(_path_after("--log-file").parent)
    return [placeholders.hide(argument.replace(temporary, "@TEMPORARY@")) for argument in sys.argv[1:]]


def record(folder, sanitizer, paths):
    folder, placeholders = Path(folder), Placeholders(**paths)
    run = folder / f"sanitizer-{len(list(folder.glob('sanitizer-*.json')))}.json"
    status = subprocess.run([sanitizer, *sys.argv[1:]]).returncode
    written = [option for option in _TEXT_FILES if _path_after(option).exists()]
    files = {option: placeholders.hide(_path_after(option).read_text()) for option in written}
    run.write_text(json.dumps({"arguments": _arguments(placeholders), "files": files, "status": status}))
    if (dump := _path_after("--coredump-name")) and dump.exists():
        shutil.copyfile(dump, run.with_suffix(".nvcudmp"))
    sys.exit(status)


def replay(folder, paths):
    folder, placeholders = Path(folder), Placeholders(**paths)
    runs = {path: json.loads(path.read_text()) for path in folder.glob("sanitizer-*.json")}
    path = next((path for path, run in runs.items() if run["arguments"] == _arguments(placeholders)), None)
    if not path:
        (folder / UNANSWERED).write_text(" ".join(["compute-sanitizer", *_arguments(placeholders)]))
        sys.exit(1)
    for option, text in runs[path]["files"].items():
        _path_after(option).write_text(placeholders.fill(text))
    if path.with_suffix(".nvcudmp").exists():
        shutil.copyfile(path.with_suffix(".nvcudmp"), _path_after("--coredump-name"))
    sys.exit(runs[path]["status"])
