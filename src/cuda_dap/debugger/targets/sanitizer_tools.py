"""compute-sanitizer's tools: which checks each makes, how we run it, and what it can't see."""

from dataclasses import dataclass, field

Options = dict[str, str]

# A multiple of 4 KiB, since driver 580 can't dump a large allocation of another size.
_PADDING = "4096"


@dataclass(frozen=True)
class Tool:
    """One of compute-sanitizer's tools, and the options that we run it with."""

    name: str
    checks: tuple[str, ...]
    makes_dump: bool
    cannot_see: str
    options: Options = field(default_factory=dict)
    to_go_on: Options = field(default_factory=dict)  # More options for a run that goes past the first finding.
    to_be_brief: Options = field(default_factory=dict)  # More options for a run with one record for each site.


def tools_for(checks: list[str]) -> list[Tool]:
    """Returns the tools that make these checks. Each needs a run of its own."""
    memory = {"--padding": _PADDING} if "memory" in checks else {}
    leaks = {"--leak-check": "full"} if "leaks" in checks else {}
    tools = [
        Tool(
            "memcheck",
            tuple(check for check in ("memory", "leaks") if check in checks),
            makes_dump=True,
            cannot_see="an access that lands in another allocation or in the next shared array, or that stays inside a "
            "pool such as PyTorch's (set PYTORCH_NO_CUDA_MEMORY_CACHING=1); a cudaMemcpy that overruns only into the "
            "padding; or leaks of host memory",
            options=memory | leaks,
            to_go_on={"--destroy-on-device-error": "kernel"},
        ),
        Tool(
            "racecheck",
            ("race",),
            makes_dump=False,
            cannot_see="races in global memory, between blocks, or between the host and a kernel",
            options={"--racecheck-report": "all"},
            to_be_brief={"--racecheck-report": "analysis"},
        ),
        Tool(
            "initcheck",
            ("uninitialized",),
            makes_dump=True,
            cannot_see="unset shared or local memory, or memory that a pool such as PyTorch's hands out again",
        ),
        # It has an option for a dump, but that fails on driver 580.
        Tool("synccheck", ("sync",), makes_dump=False, cannot_see="a barrier that is missing, which `race` finds"),
    ]
    return [tool for tool in tools if set(tool.checks) & set(checks)]
