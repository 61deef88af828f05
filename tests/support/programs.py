"""The programs and dumps that the tests debug."""

import importlib.util
import json
import lzma
import os
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest

from cuda_dap.binary.dump_sections import SectionKind, Sections
from support.client import ADAPTER

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / "tests" / "programs"
DUMPS = ROOT / "tests" / "dumps"
RECORDED_IN = "/build/programs"
# With -arch=native, which is the default on a GPU, a build has no PTX, so that must be recovered.
BUILDS = {
    "debug": ("-g", "-G", "-arch=sm_90"),
    "debug-native": ("-g", "-G"),
    "lineinfo": ("-g", "-O3", "-lineinfo", "-arch=sm_90"),
    "lineinfo-native": ("-g", "-O3", "-lineinfo"),
}


@dataclass(frozen=True)
class Mark:
    """A line of a source file."""

    path: str
    line: int


def mark(name, label):
    """The line that ends in `mark: LABEL`."""
    path = PROGRAMS / name
    lines = path.read_text().splitlines()
    return Mark(str(path), next(n for n, text in enumerate(lines, 1) if text.endswith(f"mark: {label}")))


def python_program(name, framework):
    """The configuration for a script. The test is skipped without the script's framework."""
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    return {"program": str(PROGRAMS / name), "python": sys.executable}


def dump(name):
    return str(DUMPS / f"{name}.nvcudmp.xz")


def dump_as_paused(name, folder):
    """A breakpoint can put a warp where a pause finds it only by chance. Without its mark, the dump is of a pause."""
    data = bytearray(lzma.decompress(Path(dump(name)).read_bytes()))
    for warps in Sections(data).of_kind(SectionKind.WARPS):
        for row in warps.rows:
            struct.pack_into("<I", data, row + 20, 0)
    (folder / "paused.nvcudmp").write_bytes(data)
    return str(folder / "paused.nvcudmp")


def cli(*arguments, **options):
    return subprocess.run([*ADAPTER, *map(str, arguments)], capture_output=True, text=True, **options)


def report_of(*arguments, **options):
    """Returns the report of `cuda-dap run`, checked against its schema, and what it has printed to stderr."""
    done = cli("run", "--json", *arguments, **options)
    report = json.loads(done.stdout)
    jsonschema.validate(report, json.loads((ROOT / "schemas/run.schema.json").read_text()))
    assert report["processes"][0]["run"]["status"] == done.returncode
    return report["processes"][0]["run"], done.stderr


def triage(*arguments):
    done = cli("triage", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def mpirun(count):
    return ["mpirun", "--oversubscribe", *["--allow-run-as-root"] * (os.geteuid() == 0), "-np", count]
