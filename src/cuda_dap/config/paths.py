"""Translates source paths between the build and the editor."""

import os
from collections.abc import Mapping


def _rebase(path: str, old: str, new: str) -> str | None:
    old, new = old.rstrip("/\\"), new.rstrip("/\\")
    if path != old and not path.startswith((old + "/", old + "\\")):
        return None
    rest = path[len(old) :]
    if "\\" in new:  # A Windows editor, with the adapter behind ssh or WSL.
        return new + rest.replace("/", "\\")
    return new + (rest.replace("\\", "/") if "\\" in old else rest)


class SourceMap:
    def __init__(self, folders: Mapping[str, str]) -> None:
        self._folders = [(built, os.path.expanduser(seen)) for built, seen in folders.items()]
        self._spellings: dict[str, str] = {}
        self.search_root: str | None = None  # Where to look for a file that is not where it was built.
        self.copies: list[str] = []  # Folders with the source of kernels that were compiled at run time.

    @property
    def editor_is_elsewhere(self) -> bool:
        """Whether the map leads from folders of this machine to folders that it lacks."""
        return any(os.path.exists(built) and not os.path.exists(seen) for built, seen in self._folders)

    def mapped(self, built_path: str) -> str | None:
        longest_first = sorted(self._folders, key=lambda pair: -len(pair[0]))
        path = os.path.normpath(built_path)
        return next(filter(None, (_rebase(path, built, seen) for built, seen in longest_first)), None)

    def to_editor(self, built_path: str) -> str:
        # `..` after a symlinked folder must not be folded away: the toolkit's include paths have one.
        tidy = os.path.realpath(built_path) if "/../" in built_path and os.path.exists(built_path) else built_path
        path = self.mapped(built_path) or tidy
        if self.copies and not os.path.exists(path):
            copies = (os.path.join(folder, os.path.basename(path)) for folder in self.copies)
            path = next(filter(os.path.isfile, copies), path)
        if self.search_root and path == tidy and not os.path.exists(path):
            parts = path.lstrip("/").split("/")
            tails = (os.path.join(self.search_root, *parts[start:]) for start in range(len(parts)))
            path = next(filter(os.path.isfile, tails), path)
        return self._spellings.get(os.path.realpath(path), path)

    def to_build(self, editor_path: str) -> list[str]:
        """The names that the build may know the file by, the likeliest first."""
        if os.path.dirname(editor_path) in self.copies:
            return [os.path.basename(editor_path)]
        longest_first = sorted(self._folders, key=lambda pair: -len(pair[1]))
        names = [_rebase(editor_path, seen, built) for built, seen in longest_first]
        return [*filter(None, names), editor_path]

    def readable(self, built_path: str) -> str | None:
        """A copy of the file on this machine."""
        return next(filter(os.path.isfile, (self.to_editor(built_path), built_path)), None)

    def remember_spelling(self, editor_path: str) -> None:
        """A file opened through a symlink keeps that name, or the editor would open it a second time."""
        self._spellings[os.path.realpath(editor_path)] = editor_path
