"""Looks through a project for the source files that a dump names."""

import os
from functools import cached_property
from itertools import takewhile

_MOST_ENTRIES = 100_000
_NOT_THE_PROJECTS = ("node_modules", "site-packages", "__pycache__")


class Namesakes:
    """The files under one folder, by their names. The folder is read at the first question."""

    def __init__(self, root: str) -> None:
        self._root = root

    def of(self, built_path: str) -> list[str]:
        """Returns the files of that name whose folders end most like its own."""
        found = sorted(self._by_name.get(os.path.basename(built_path), []))
        best = max((_common_end(path, built_path) for path in found), default=0)
        return [path for path in found if _common_end(path, built_path) == best]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """It is empty for a folder that is too large, since a file that seems the only one may not be."""
        by_name: dict[str, list[str]] = {}
        entries = 0
        for folder, folders, files in os.walk(self._root):
            folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_THE_PROJECTS]
            entries += len(folders) + len(files)
            if entries > _MOST_ENTRIES:
                return {}
            for name in files:
                by_name.setdefault(name, []).append(os.path.join(folder, name))
        return by_name


def _common_end(path: str, other: str) -> int:
    pairs = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
