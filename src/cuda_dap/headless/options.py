"""The command line of `cuda-dap run`."""

import argparse
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cuda_dap.config.checks import CHECKS, SANITIZER_CHECKS

_EXAMPLES = """examples:
  cuda-dap run -- ./app                          explains a crash
  cuda-dap run --check nan -- python train.py    stops where the first NaN is made
  cuda-dap run --timeout 60 -- ./app             explains a hang
  cuda-dap run --break k.cu:26 --if 'step == 500' --print '$lanes(top)' --print x@4096 -- ./app

exit status: the program's own, or 128 + N if it crashed with signal N; 86 after a fault on the GPU or a check's
finding; 124 after a time-out; 125 if it could not be debugged; 126 or 127 if it can't be run or doesn't exist"""


@dataclass
class Break:
    """One `--break`, with the options that follow it."""

    place: str
    condition: str | None = None
    prints: list[str] = field(default_factory=list)
    watches: list[str] = field(default_factory=list)


@dataclass
class Options:
    """What the user has asked for. `words` has the options as they were typed."""

    command: list[str]
    words: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    breaks: list[Break] = field(default_factory=list)
    prints: list[str] = field(default_factory=list)  # These are for every stop.
    hits: int = 10
    timeout: float | None = None
    dump: str | None = None
    json: str | None = None  # A file, or "-" for standard output.
    keys: dict[str, Any] = field(default_factory=dict)  # More keys for the launch configuration.


class _InOrder(argparse.Action):
    """Keeps the order of the options, since `--if`, `--print` and `--watch` belong to the `--break` before them."""

    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, name: Any = None) -> None:
        args.in_order.append((self.option_strings[0], value))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cuda-dap run",
        usage="cuda-dap run [OPTIONS] -- PROGRAM [ARG...]",
        description="Runs a program, and explains its first crash, finding or time-out on stderr.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--check", action="extend", type=_checks, default=[], metavar="NAME", help=f"one of {', '.join(CHECKS)}")
    add("--timeout", type=_seconds, metavar="SECONDS", help="explain where the program is by then, and end it")
    add("--break", action=_InOrder, metavar="FILE:LINE", help="print this line's stops and run on; or a function's")
    add("--if", action=_InOrder, metavar="CONDITION", help="a condition for the --break before it")
    add("--print", action=_InOrder, metavar="EXPR", help="a value for the --break before it, or else for every stop")
    add("--watch", action=_InOrder, metavar="EXPR", help="from the --break before it on, print who changes this")
    add("--hits", type=_count, default=10, metavar="N", help="how many stops each prints (default: %(default)s)")
    add("--dump", metavar="FILE", help="keep a GPU core dump of the finding, or of the first --break in a kernel")
    add("--json", nargs="?", const="-", metavar="FILE", help="write a report; without a file, to stdout")
    add("--subprocess", action="store_true", help="debug the Python processes that a Python program starts, too")
    add("--set", action="append", type=_setting, default=[], metavar="KEY=VALUE", help="any key of a configuration")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def parse(arguments: Sequence[str]) -> Options:
    """Exits with a message and status 2 if the arguments are wrong."""
    parser, arguments = _parser(), list(arguments)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    args = parser.parse_args(arguments[:end], argparse.Namespace(in_order=[]))
    command = args.command + arguments[end:] if args.command else arguments[end + 1 :]
    if args.json not in (None, "-") and (
        args.command or end == len(arguments)
    ):  # The file may be meant as the program.
        parser.error("with --json, put `--` before the program")
    if not command:
        parser.error("name a program, as in `cuda-dap run -- ./app`")
    words = arguments[: end - len(args.command)]
    options = Options(command, words, args.check, hits=args.hits, timeout=args.timeout, dump=args.dump, json=args.json)
    options.keys = {**({"subProcess": True} if args.subprocess else {}), **dict(args.set)}
    for name, value in args.in_order:
        if problem := _add(options, name, value):
            parser.error(problem)
    under_sanitizer = [check for check in options.checks if check in SANITIZER_CHECKS]
    if under_sanitizer and (options.breaks or len(under_sanitizer) < len(options.checks)):
        parser.error(
            f"--check {under_sanitizer[0]} runs under compute-sanitizer, where --break, nan and inf have no effect"
        )
    return options


def _add(options: Options, name: str, value: str) -> str | None:
    """Takes one of the options whose order matters. Returns what is wrong with it, if anything."""
    last = options.breaks[-1] if options.breaks else None
    if not value.strip():
        return f"{name} is empty"
    if name == "--break":
        if any(other.place == value for other in options.breaks):
            return f"--break {value} is given twice"
        options.breaks.append(Break(value))
    elif name == "--print":
        (last or options).prints.append(value)
    elif not last:
        return f"{name} needs a --break before it"
    elif name == "--watch":
        last.watches.append(value)
    elif last.condition:
        return f"--break {last.place} has two conditions; join them with &&"
    else:
        last.condition = value
    return None


def _checks(text: str) -> list[str]:
    for name in text.split(","):
        if name not in CHECKS:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(CHECKS)}")
    return text.split(",")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is no number of seconds above 0")
    return seconds


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no whole number above 0")
    return int(text)


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} should read KEY=VALUE, as in instrument=always")
    try:
        return key, json.loads(value)
    except (ValueError, RecursionError):
        return key, value
