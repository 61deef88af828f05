"""Triage of many processes at once."""

import json
import lzma
import os
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from support.client import ADAPTER
from support.programs import cli, dump, triage

BUFFERED = {**os.environ, "PYTHONUNBUFFERED": ""}


def test_the_odd_one_among_64_dumps(tmp_path):
    for rank in range(64):
        (tmp_path / f"{rank}.xz").symlink_to(dump("fault_address_light" if rank == 41 else "hang_small"))
    report = triage(*sorted(tmp_path.iterdir()))
    assert report["processes"][0]["source"] == str(tmp_path / "41.xz")
    assert [len(state["processes"]) for state in report["states"]] == [1, 63]


def test_the_odd_one_among_10000_reports(tmp_path):
    usual, odd = (triage(dump(name)) for name in ("hang_small", "twins"))
    with open(tmp_path / "all.json", "w") as file:
        for node in range(10_000):
            report = odd if node == 7777 else usual
            report["processes"][0]["host"] = f"node{node}"
            print(json.dumps(report), file=file)
        print('{"version": 1, "proc', file=file)
    start = time.monotonic()
    done = cli("triage", tmp_path / "all.json")
    assert time.monotonic() - start < 20
    assert done.stdout.splitlines()[1].strip().startswith("node7777:")
    assert "9,999 of 10,001" in done.stdout
    assert "all.json:10001" in done.stderr


def test_a_failed_task_does_not_vanish_among_a_launchers_lines(tmp_path):
    report = triage(dump("hang_small"))
    report["processes"][0]["host"] = "node\u2028one"
    lines = ["srun: job 7 queued", json.dumps(report, ensure_ascii=False), "cuda-dap: No such process."]
    (tmp_path / "all.json").write_text("\n".join(lines))
    done = cli("triage", "--json", tmp_path / "all.json")
    assert len(json.loads(done.stdout)["processes"]) == 2
    assert "all.json:3 says: No such process." in done.stderr


def test_each_failed_task_counts_once(tmp_path):
    with open(tmp_path / "all", "a") as file:
        for source in (dump("hang_small"), tmp_path / "absent"):
            subprocess.run([*ADAPTER, "triage", "--json", source], stdout=file, stderr=file, env=BUFFERED)
        print("srun: error: node1: task 1: Exited with exit code 1", file=file)
        print("srun: error: node2: task 2: Out Of Memory", file=file)
    done = cli("triage", "--json", tmp_path / "all")
    assert (done.returncode, len(json.loads(done.stdout)["processes"])) == (1, 3)
    assert ("absent" in done.stderr, "node2: task 2: Out Of Memory" in done.stderr) == (True, True)


def test_odd_names_neither_lose_the_batch_nor_reach_the_terminal(tmp_path):
    latin, escape = tmp_path / os.fsdecode(b"caf\xe9.xz"), tmp_path / "\x1b[2Jbad"
    shutil.copy(dump("fault_address"), latin)
    escape.write_text("no dump")
    done = cli("triage", "--json", latin, escape, dump("hang_small"))
    processes = json.loads(done.stdout)["processes"]
    assert (len(processes), sum(bool(each["fault"]) for each in processes)) == (3, 1)
    assert ("?[2Jbad" in done.stderr, "\x1b" in done.stderr, "Traceback" in done.stderr) == (True, False, False)


@pytest.mark.parametrize(("mode", "kind"), [("w", "tar"), ("w:gz", "tar"), (None, "zstd")])
def test_an_archive_must_be_unpacked(tmp_path, mode, kind):
    (tmp_path / "packed").write_bytes(b"\x28\xb5\x2f\xfd" + bytes(100))
    if mode:
        with tarfile.open(tmp_path / "packed", mode, dereference=True) as archive:
            archive.add(dump("fault_address"), "core")
    assert f"packed with {kind}. Unpack it" in cli("triage", tmp_path / "packed").stderr


@pytest.mark.parametrize("is_packed", [True, False])
@pytest.mark.parametrize("mount", [None, "size=16k", "ro"])
def test_a_bad_tmpdir_is_not_blamed_on_the_dump(tmp_path, mount, is_packed):
    if mount and os.geteuid():
        pytest.skip("needs root")
    plain, folder = tmp_path / "plain", tmp_path / "tmp"
    plain.write_bytes(lzma.decompress(Path(dump("fault_address")).read_bytes()))
    command = [*ADAPTER, "triage", dump("fault_address") if is_packed else plain]
    if mount:
        folder.mkdir()
        command = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            f'mount -t tmpfs -o {mount} none "$TMPDIR"; exec "$@"',
            "-",
            *command,
        ]
    done = subprocess.run(command, env={**os.environ, "TMPDIR": str(folder)}, capture_output=True, text=True)
    assert "Set TMPDIR" in done.stderr or "faults.cu:" in done.stdout, done.stderr + done.stdout
    assert ("corrupt" in done.stderr, "Traceback" in done.stderr) == (False, False)


def test_other_causes_of_the_same_fault_are_shown():
    heap, null, past = (dump(f"address_{kind}") for kind in ("heap", "null", "past"))
    first, _, others = cli("triage", heap, null, past).stdout.partition("What differs in the others:\n")
    assert "The address is host memory" in first
    assert [line.split()[0] for line in others.splitlines()] == [f"{null}:"] * 2 + [f"{past}:"] * 2
    assert "Next: Check the index" in others
    assert "a null pointer plus 16 bytes" in others


def test_advice_names_a_command():
    assert "Run with `cuda-dap run --check memory`" in cli("triage", dump("crash_chase")).stdout
