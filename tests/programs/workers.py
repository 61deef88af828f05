"""Runs `work` in child processes: workers.py fork|spawn|forkserver|os.fork|subprocess|exec|isolated|slow [LIBRARY]"""
import ctypes
import multiprocessing
import os
import subprocess
import sys
import time


def work(number, library=None):
    doubled = 2 * number
    if library:
        doubled = ctypes.CDLL(library).triple(doubled)
    return doubled  # mark: work


def tick(number):
    return number  # mark: tick


def keep_working():
    print("working", flush=True)
    for number in range(3000):
        tick(number)
        time.sleep(0.01)


def main(mode, library=None):
    again = [sys.executable, __file__, "plain"]
    if mode == "plain":
        results = [work(5)]
    elif mode == "subprocess":
        results = [subprocess.run(again).returncode]
    elif mode == "exec":
        os.execv(sys.executable, again)
    elif mode == "isolated":
        os.execv(sys.executable, [sys.executable, "-I", *again[1:]])
    elif mode == "os.fork":
        if os.fork() == 0:
            os._exit(7)  # mark: forked
        results = [os.wait()[1] >> 8]
    elif mode == "slow":
        child = multiprocessing.get_context("spawn").Process(target=keep_working)
        child.start()
        results = [child.join()]
    else:
        with multiprocessing.get_context(mode).Pool(1) as pool:
            results = pool.starmap(work, [(1, library), (2, library)])
    print("results", results, flush=True)  # mark: done


if __name__ == "__main__":
    main(*sys.argv[1:])
