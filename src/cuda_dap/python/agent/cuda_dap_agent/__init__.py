"""The part of cuda-dap that runs inside the user's Python processes.

It runs in the user's interpreter, from Python 3.8 on, and so imports nothing else of ours. At the start it imports
next to nothing at all, since a module that is loaded then would hide the user's own of the same name.
"""

from __future__ import annotations


def start() -> None:
    from cuda_dap_agent import process

    process.start()
