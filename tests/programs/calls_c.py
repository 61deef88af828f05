"""Calls a C library: calls_c.py LIBRARY [raise | sleep | stuck]"""
import ctypes
import os
import sys
import time


def main():
    library = ctypes.CDLL(sys.argv[1])
    numbers = {"in": [4]}
    result = library.triple(numbers["in"][0])  # mark: call
    print("result", result, flush=True)  # mark: done
    if "raise" in sys.argv:
        raise ValueError("no good")  # mark: raise
    for _ in range(3000 * ("sleep" in sys.argv)):
        time.sleep(0.01)
    if "stuck" in sys.argv:
        ctypes.PyDLL(None).sleep(30)  # Keeps the interpreter's lock.
    return result


os._exit(main())
