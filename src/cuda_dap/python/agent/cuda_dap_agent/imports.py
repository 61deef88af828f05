"""Runs our own code around the import of a module, if the program ever imports it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    # It takes the module, and the function that runs the module's code.
    Wrapper = Callable[[Any, Callable[[], None]], None]


class _Finder:
    """Lets the other finders find a module, and wraps the running of its code."""

    def __init__(self) -> None:
        self.wrappers: dict[str, Wrapper] = {}

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.wrappers:
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader

        def run_wrapped(module: ModuleType) -> None:
            del loader.exec_module
            self.wrappers[name](module, lambda: loader.exec_module(module))

        if hasattr(loader, "path"):  # Other kinds of loader serve more modules than this one.
            loader.exec_module = run_wrapped
        return spec


_finder = _Finder()


def wrap(name: str, wrapper: Wrapper) -> None:
    if not _finder.wrappers:
        sys.meta_path.insert(0, _finder)
    _finder.wrappers[name] = wrapper
