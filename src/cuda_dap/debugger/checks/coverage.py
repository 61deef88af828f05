"""Tells the user what was changed in the program, and what is left unchecked."""

from collections.abc import Collection

from cuda_dap.debugger.breakpoints.device_watches import WriteCoverage
from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.system.plurals import counted

_FLOATS = {"nan": "NaNs", "inf": "infinities"}
_NAMED_KERNELS = 3
_FENCED = (
    "Optimised kernels are rewritten to wait for their stores before they exit, so that no fault is lost. "
    '"instrument": "never" runs them untouched.'
)


async def name_of(snapshot: Snapshot, kernels: list[str]) -> str:
    """Names a module by its first kernels."""
    names = [(await symbols.demangled(snapshot.gdb, name)).partition("(")[0][:80] for name in kernels[:_NAMED_KERNELS]]
    more = f" and {len(kernels) - len(names)} more" if len(kernels) > len(names) else ""
    return f"the module of {', '.join(names)}{more}"


def describe_load(module: LoadedModule, is_asked_for: bool) -> str | None:
    """Returns the line to show when a module has loaded, if there is anything to say."""
    if module.failure and (is_asked_for or module.request.is_asked_for):
        return f"No checks could be added to {module.name}. {module.failure}"
    if module.failure and module.code:
        return f"A fault at the very end of a kernel can go unseen in {module.name}. {module.failure}"
    checks = module.checks
    purposes = [_FLOATS[check.value] for check in sorted(checks.floats, reverse=True)]
    if checks.writes:
        purposes.append("writes")
    if module.conditions:
        purposes.append(counted(len(module.conditions), "breakpoint condition"))
    if checks.fences_accesses:
        purposes.append("exact faults")
    if purposes:
        line = (
            f"Rewrote {module.name} ({counted(len(module.kernels), 'kernel')}) to check for {' and '.join(purposes)}."
        )
        return " ".join([line, *_recursion_left_out([module])])
    return _FENCED if checks.fences_exits else None


def lacks_float_checks(modules: list[LoadedModule], checks: Collection[str]) -> str | None:
    """Returns a warning if checks are switched on after some of the user's kernels have loaded without them."""
    late = [each for each in modules if each.code and not each.failure and not set(checks) <= each.checks.floats]
    if not late:
        return None
    return f"The check comes too late for {_kernels_in(late)} loaded already. A restart includes them."


def summary(modules: list[LoadedModule], checks: set[str], found: int) -> str:
    """Says at the program's end how far the checks for floats reached."""
    checked = [module for module in modules if checks <= module.checks.floats]
    sought = " and ".join(words for check, words in _FLOATS.items() if check in checks)
    if not modules:
        return f"No GPU kernel was loaded in this process, so none was checked for {sought}."
    result = f"stopped at {counted(found, 'place')}" if found else "found none"
    sentences = [f"Checked {_kernels_in(checked)} for {sought}, and {result}."]
    others = [module for module in modules if module not in checked]
    reasons = {
        "that could not be rewritten": [each for each in others if each.failure],
        "loaded before the check was switched on": [each for each in others if each.code and not each.failure],
        "without line information": [each for each in others if not (each.code or each.failure) and each.kernels],
    }
    unchecked = [f"{_kernels_in(some)} {reason}" for reason, some in reasons.items() if any(m.kernels for m in some)]
    if unopened := [each for each in others if not each.kernels and (each.failure or not each.is_opened)]:
        unchecked.append(f"the kernels of {counted(len(unopened), 'other module')}, such as libraries have")
    sentences.append(f"Not checked: {'; '.join(unchecked)}." if unchecked else "None was left unchecked.")
    if reasons["without line information"]:
        sentences.append("Build your own with -lineinfo or -G.")
    if untested := sorted({name for each in checked if each.rewritten for name in each.rewritten.untested_floats}):
        sentences.append(f"The results of these instructions were not tested: {', '.join(untested)}.")
    return " ".join([*sentences, *_recursion_left_out(checked)])


def _recursion_left_out(modules: list[LoadedModule]) -> list[str]:
    count = sum(len(each.rewritten.recursive_functions) for each in modules if each.rewritten)
    advice = '"instrument": "always" includes them, at the risk of a stack overflow.'
    return [f"{counted(count, 'recursive function')} had to be left out; {advice}"] if count else []


def count_writers(modules: list[LoadedModule], into: WriteCoverage) -> None:
    prepared = [module for module in modules if module.checks.writes]
    into.prepared = _count(prepared)
    into.unprepared = _count([each for each in modules if each.code and not each.request.writes])
    into.failed = _count([each for each in modules if each.request.writes and each.failure])
    into.unseen_instructions = {name for each in prepared if each.rewritten for name in each.rewritten.unseen_writes}


def _count(modules: list[LoadedModule]) -> int:
    return sum(len(module.kernels) for module in modules)


def _kernels_in(modules: list[LoadedModule]) -> str:
    return counted(_count(modules), "kernel")
