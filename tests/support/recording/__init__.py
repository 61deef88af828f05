"""Runs a test on a live GPU once, and replays what cuda-gdb said on machines that have none.

| File | Job |
|---|---|
| `sessions.py` | What tests use: starts a session in either mode, and packs or unpacks its recording |
| `recorder.py` | Stands in front of the real cuda-gdb, and writes a journal |
| `replayer.py` | Stands in for cuda-gdb, and answers from the journal |
| `answers.py` | Finds a command's answer in the journal |
| `placeholders.py` | Keeps one machine's paths out of the journal |
| `sanitizer.py` | Records and replays compute-sanitizer |

A recording is a .tar.xz of the journal, `mi.jsonl`, and of the files that the adapter reads by itself.

Three things are not replayed. The program's own output is lost. An attach would need the real process. A launch reads
the process's memory map from /proc, so a test that reads device memory from a host frame must use `startServer`, which
asks cuda-gdb for the map.
"""
