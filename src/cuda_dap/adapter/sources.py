"""Source files and line numbers as the client wants them."""

import os
from urllib.parse import quote, unquote, urlsplit

from cuda_dap.adapter.namesakes import Namesakes
from cuda_dap.adapter.outbox import Outbox
from cuda_dap.config.paths import SourceMap
from cuda_dap.protocol.types import Source
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

_MOST_LISTED = 5


class Sources:
    """Translates paths and line numbers between the build and the client."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._references: dict[str, int] = {}
        self._missing: set[str] = set()
        self._paths: dict[int, str] = {}
        self._texts: dict[int, str] = {}
        self.use(SourceMap({}))

    def use(self, map: SourceMap) -> None:
        self.map = map
        self._namesakes: Namesakes | None = None
        self._looked_for: set[str] = set()
        self._candidates: dict[str, list[str]] = {}  # For each missing file that several files are named like.

    def line_out(self, line: int) -> int:
        """Returns a line number as the client counts lines. Ours start at 1."""
        return line - 1 if self._outbox.client.lines_start_at1 is False else line

    def line_in(self, line: int) -> int:
        """Returns the client's line number as we count lines, from 1."""
        return line + 1 if self._outbox.client.lines_start_at1 is False else line

    @property
    def first_column(self) -> int:
        return 0 if self._outbox.client.columns_start_at1 is False else 1

    def describe(self, built_path: str) -> Source:
        path = self.map.to_editor(built_path)
        source = Source(name=os.path.basename(built_path), path=path)
        if self._outbox.client.path_format == "uri" and os.path.isabs(path):
            source.path = f"file://{quote(path)}"
        if not self.map.mapped(built_path) and self.map.editor_is_elsewhere and os.path.isfile(path):
            source.source_reference = self._references.setdefault(path, len(self._references) + 1)
            source.origin = "on the debugged machine"
            self._paths[source.source_reference] = path
        if candidates := self._candidates.get(built_path):
            source.sources = [Source(name=source.name, path=candidate) for candidate in candidates]
        return source

    def describe_text(self, name: str, text: str) -> Source:
        """Returns a source that is no file. The client fetches it by its reference."""
        reference = self._references.setdefault(text, len(self._references) + 1)
        self._texts[reference] = text
        return Source(name=name, source_reference=reference, origin="disassembled")

    def is_missing(self, built_path: str) -> bool:
        return not (self.map.readable(built_path) or self.map.mapped(built_path))

    def look_for(self, built_path: str) -> None:
        """Takes the one file of that name in a dump's project for a missing file, or else says that it is missing."""
        if built_path in self._looked_for or not self.is_missing(built_path):
            return
        self._looked_for.add(built_path)
        if self.map.search_root and not self._namesakes:
            self._namesakes = Namesakes(self.map.search_root)
        found, folder = self._namesakes.of(built_path) if self._namesakes else [], os.path.dirname(built_path)
        setting = f'set "sourceFileMap": {{"{folder}": "..."}}.\n'
        if len(found) == 1:
            self.map.found[built_path] = found[0]
            self._outbox.output(f"{built_path} is not here, so {found[0]} is shown. If that is wrong, {setting}")
        elif found:
            listed = ", ".join(found[:_MOST_LISTED])
            self._outbox.output(
                f"{built_path} is not here, and {len(found)} files have its name: {listed}. To choose, {setting}"
            )
            self._candidates[built_path] = found
        elif folder not in self._missing:
            self._missing.add(folder)
            self._outbox.output(f"{built_path} is not here. If it has moved, {setting}")

    def path_of(self, source: Source) -> str:
        if known := self._paths.get(source.source_reference or 0):
            return known
        if not (path := source.path or source.name):
            raise CudaDapError("The source has no path.")
        return unquote(urlsplit(path).path) if path.startswith("file://") else path

    def content(self, source: Source) -> str:
        if text := self._texts.get(source.source_reference or 0):
            return text
        wanted = self.path_of(source)
        path = next(filter(os.path.isfile, [*self.map.to_build(wanted), wanted]), None)
        if not path:
            raise CudaDapError(f"{wanted} is not on this machine. If it has moved, say where in `sourceFileMap`.")
        try:
            if os.path.getsize(path) > limits.SOURCE_BYTES:
                raise CudaDapError(f"{path} is larger than {limits.SOURCE_BYTES // limits.MIB} MiB.")
            with open(path, errors="replace") as file:
                return file.read()
        except OSError as error:
            raise CudaDapError(f"Cannot read {path}: {error.strerror}.") from None
