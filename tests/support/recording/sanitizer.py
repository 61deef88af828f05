"""Stands in for compute-sanitizer. It keeps the log, the dump and the exit status of a real run, or plays them back."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support.recording.placeholders import Placeholders
from support.recording.replayer import UNANSWERED

_RUN, _DUMP = "sanitizer.json", "sanitizer.nvcudmp"


def _path_after(option):
    return Path(sys.argv[sys.argv.index(option) + 1])


def _arguments(placeholders):
    """Returns our arguments, without the adapter's temporary folder."""
    temporary = str(_path_after("--log-file").parent)
    return [placeholders.hide(argument.replace(temporary, "@TEMPORARY@")) for argument in sys.argv[1:]]


def record(folder, sanitizer, paths):
    folder, placeholders = Path(folder), Placeholders(**paths)
    status = subprocess.run([sanitizer, *sys.argv[1:]]).returncode
    log = placeholders.hide(_path_after("--log-file").read_text())
    (folder / _RUN).write_text(json.dumps({"arguments": _arguments(placeholders), "log": log, "status": status}))
    if _path_after("--coredump-name").exists():
        shutil.copyfile(_path_after("--coredump-name"), folder / _DUMP)
    sys.exit(status)


def replay(folder, paths):
    folder, placeholders = Path(folder), Placeholders(**paths)
    run = json.loads((folder / _RUN).read_text())
    if _arguments(placeholders) != run["arguments"]:
        (folder / UNANSWERED).write_text(" ".join(["compute-sanitizer", *_arguments(placeholders)]))
        sys.exit(1)
    _path_after("--log-file").write_text(placeholders.fill(run["log"]))
    if (folder / _DUMP).exists():
        shutil.copyfile(folder / _DUMP, _path_after("--coredump-name"))
    sys.exit(run["status"])
