"""Decides whether a file in debug information is the one that the user has named."""

import os


def is_same_file(built: str, path: str) -> bool:
    """A relative path, on either side, stands for any file whose path ends with it, as it does in cuda-gdb."""
    if not os.path.isabs(built) and _ends_with(path, built):
        return True
    if not os.path.isabs(path) and _ends_with(built, path):
        return True
    return os.path.realpath(built) == os.path.realpath(path)


def _ends_with(path: str, end: str) -> bool:
    return (os.sep + os.path.normpath(path)).endswith(os.sep + os.path.normpath(end).lstrip("./"))
