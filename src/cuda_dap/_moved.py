"""Keeps the module paths and names of release 0.1.0 importable. New code must not use them.

Python asks our finder only after it has failed to find a module, so nothing here runs in an ordinary start.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # Importing `typing` for this would cost more than the rest of the file.
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# Where each module is now. All paths in this file are relative to `cuda_dap`.
MODULES = {
    "adapter.job": "adapter.ranks.job",
    "adapter.python_breakpoints": "adapter.python.breakpoints",
    "adapter.relay": "adapter.ranks.relay",
    "adapter.reporter": "adapter.events",
    "adapter.wishes": "adapter.client_breakpoints",
    "debugger.binding": "debugger.breakpoints.locations",
    "debugger.bitfields": "debugger.values.bitfields",
    "debugger.blame": "debugger.diagnosis.faulting_lanes",
    "debugger.bounds": "debugger.values.bounds",
    "debugger.breakpoint": "debugger.breakpoints.model",
    "debugger.census": "debugger.diagnosis.thread_groups",
    "debugger.chatter": "debugger.targets.gdb_output",
    "debugger.classes": "debugger.values.classes",
    "debugger.code": "debugger.state.disassembly",
    "debugger.commands": "debugger.control.console",
    "debugger.conditions": "debugger.breakpoints.conditions",
    "debugger.containers": "debugger.values.library_types",
    "debugger.debuggee": "debugger.core.debuggee",
    "debugger.disassembler": "debugger.state.sass_prefetch",
    "debugger.evaluation": "debugger.values.evaluation",
    "debugger.execution": "debugger.control.execution",
    "debugger.expressions": "debugger.values.syntax",
    "debugger.faults": "debugger.diagnosis.faults",
    "debugger.focus": "debugger.core.focus",
    "debugger.frames": "debugger.state.frames",
    "debugger.grid": "debugger.state.grid",
    "debugger.interrupts": "debugger.control.interrupts",
    "debugger.lanes": "debugger.state.lanes",
    "debugger.liveness": "debugger.state.lost_variables",
    "debugger.memcheck": "debugger.targets.sanitizer",
    "debugger.memory": "debugger.state.memory",
    "debugger.mirror": "debugger.values.device_mirror",
    "debugger.modules": "debugger.state.modules",
    "debugger.nvrtc": "debugger.targets.nvrtc",
    "debugger.patterns": "debugger.diagnosis.value_patterns",
    "debugger.printers": "debugger.values.printers",
    "debugger.reasons": "debugger.breakpoints.explanations",
    "debugger.remote": "debugger.targets.remote",
    "debugger.screening": "debugger.breakpoints.hit_filter",
    "debugger.search": "debugger.breakpoints.search_progress",
    "debugger.settings": "debugger.targets.settings",
    "debugger.sharing": "debugger.control.stall_warning",
    "debugger.snapshot": "debugger.core.snapshot",
    "debugger.stepping": "debugger.control.stepping",
    "debugger.stops": "debugger.control.stops",
    "debugger.symbols": "debugger.core.symbols",
    "debugger.terminal": "debugger.targets.terminal",
    "debugger.trampoline": "debugger.targets.exec_wrapper",
    "debugger.tripwire": "debugger.breakpoints.pause_flag",
    "debugger.turns": "debugger.control.gpu_lock",
    "debugger.watchpoints": "debugger.breakpoints.watchpoints",
    "views.item": "debugger.values.gdb_objects",
    "views.numba": "debugger.values.containers",
}

# The names that an old module had and that its successor lacks, each with its full path of today.
NAMES: dict[str, dict[str, str]] = {
    "adapter.python": {"Native": "adapter.python.router.Native", "Python": "adapter.python.router.Python"},
    "debugger.breakpoints": {"Breakpoints": "debugger.breakpoints.table.Breakpoints"},
    "debugger.debuggee": {"WatchedLocal": "debugger.breakpoints.watchpoints.WatchedLocal"},
    "debugger.evaluation": {
        "space_of": "debugger.values.type_names.space_of",
        "type_of": "debugger.values.type_names.type_of",
    },
    "debugger.expressions": {"analyse": "_old_functions.analyse"},
    "debugger.patterns": {"summarise": "_old_functions.summarise"},
    "debugger.turns": {"Turns": "debugger.control.gpu_lock.GpuLock"},
    "debugger.targets": {
        "Plan": "debugger.targets.plan.Plan",
        "explain_attach_failure": "debugger.targets.attach.explain_attach_failure",
        "find_program": "debugger.targets.plan.find_program",
        "make_plan": "debugger.targets.plan.make_plan",
        "require_elf": "debugger.targets.program.require_elf",
    },
}

_PREFIX = "cuda_dap."


class OldPathFinder:
    """Answers the import of an old path with the module that replaced it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX) or name.removeprefix(_PREFIX) not in MODULES:
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]  # The base class of loaders is slow to import.

    def create_module(self, spec: ModuleSpec) -> None:
        """Leaves it to Python to make the empty module that `exec_module` replaces."""

    def exec_module(self, module: ModuleType) -> None:
        old_path = module.__name__.removeprefix(_PREFIX)
        successor = _import(MODULES[old_path])
        for old_name, new_path in NAMES.get(old_path, {}).items():
            setattr(successor, old_name, _look_up(new_path))
        # Both paths give the same object, so that patching one patches the other.
        sys.modules[module.__name__] = successor


def old_names_of(module_name: str) -> Callable[[str], object]:
    """Returns the `__getattr__` for a module that has kept its path, but not all of its names."""
    names = NAMES[module_name.removeprefix(_PREFIX)]

    def find(name: str) -> object:
        if name not in names:
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        return _look_up(names[name])

    return find


def _look_up(path: str) -> object:
    module, _, name = path.rpartition(".")
    return getattr(_import(module), name)


def _import(path: str) -> ModuleType:
    from importlib import import_module

    return import_module(_PREFIX + path)
