"""Translates source paths between the build and the editor."""

import os
import re
from collections.abc import Mapping
from pathlib import Path


def _rebase(path: str, old: str, new: str) -> str | None:
    """Returns the path with the folder `old` replaced by `new`, or None if it is not inside `old`."""
    old, new = old.rstrip("/\\"), new.rstrip("/\\")
    if path != old and not path.startswith((old + "/", old + "\\")):
        return None
    rest = path[len(old) :]
    if "\\" in new:  # The editor runs on Windows, and reaches the adapter through ssh or WSL.
        return new + rest.replace("/", "\\")
    return new + (rest.replace("\\", "/") if "\\" in old else rest)


class SourceMap:
    """Applies `sourceFileMap` in both directions, and finds source files that have moved since the build."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        self._folders = [(built, os.path.expanduser(seen)) for built, seen in folders.items()]
        self._spellings: dict[str, str] = {}  # The editor's name for each file, by the file's real path.
        self.search_root: str | None = None  # Where to look for a file that is not where it was built.
        self.found: dict[str, str] = {}  # The files that a search has found elsewhere, by their names in the build.
        self.copies: list[str] = []  # Folders with the source of kernels that were compiled at run time.

    @property
    def editor_is_elsewhere(self) -> bool:
        """Whether the editor seems to be on another machine: a folder that exists here maps to one that doesn't."""
        return any(os.path.exists(built) and not os.path.exists(seen) for built, seen in self._folders)

    def mapped(self, built_path: str) -> str | None:
        """Returns the path that `sourceFileMap` gives a file, or None if no entry covers it."""
        longest_first = sorted(self._folders, key=lambda pair: -len(pair[0]))
        path = os.path.normpath(built_path)
        return next(filter(None, (_rebase(path, built, seen) for built, seen in longest_first)), None)

    def to_editor(self, built_path: str) -> str:
        # The toolkit's include paths have a `..` after a symlinked folder, which only `realpath` resolves correctly.
        resolved = os.path.realpath(built_path) if "/../" in built_path and os.path.exists(built_path) else built_path
        path = self.mapped(built_path) or self.found.get(built_path) or resolved
        if self.copies and not os.path.exists(path):
            copies = (os.path.join(folder, os.path.basename(path)) for folder in self.copies)
            path = next(filter(os.path.isfile, copies), path)
        if self.search_root and path == resolved and not os.path.exists(path):
            parts = path.lstrip("/").split("/")
            tails = (os.path.join(self.search_root, *parts[start:]) for start in range(len(parts)))
            path = next(filter(os.path.isfile, tails), path)
        return self._spellings.get(os.path.realpath(path), path)

    def is_copy(self, path: str) -> bool:
        return os.path.dirname(path) in self.copies

    def among_namesakes(self, built_path: str, kernel: str) -> str:
        """Returns the copy that defines a kernel, if several programs were compiled at run time under one name."""
        copies = [os.path.join(folder, os.path.basename(built_path)) for folder in self.copies]
        copies = list(filter(os.path.isfile, copies))
        if len(copies) < 2 or os.path.exists(built_path):
            return built_path
        name = re.escape(kernel.partition("<")[0].rpartition("::")[2].encode())
        defining = [path for path in copies if re.search(rb"\b%s\s*\(" % name, Path(path).read_bytes())]
        return defining[0] if len(defining) == 1 else built_path

    def to_build(self, editor_path: str) -> list[str]:
        """Returns the names that the build may know the file by, the likeliest first."""
        if self.is_copy(editor_path):
            return [os.path.basename(editor_path)]
        longest_first = sorted(self._folders, key=lambda pair: -len(pair[1]))
        names = [_rebase(editor_path, seen, built) for built, seen in longest_first]
        return [*filter(None, names), editor_path]

    def readable(self, built_path: str) -> str | None:
        """Returns the path of a copy of the file on this machine, if there is one."""
        return next(filter(os.path.isfile, (self.to_editor(built_path), built_path)), None)

    def remember_spelling(self, editor_path: str) -> None:
        """Records the name that the editor uses for a file.

        A file opened through a symlink must keep that name, or the editor would open it a second time.
        """
        self._spellings[os.path.realpath(editor_path)] = editor_path
