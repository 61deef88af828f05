"""Triage of many processes at once."""

import json
import time

from support.programs import cli, dump, triage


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
