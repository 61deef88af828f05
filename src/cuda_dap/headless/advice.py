"""Turns the adapter's advice, which is written for an editor, into options and commands."""

import json
import os
import re
import shlex

from cuda_dap.headless.options import Options
from cuda_dap.triage.report import StopReport

_SETTING = re.compile(r'`"(\w+)": ([^`]+)`')
_HAS_ODD_LANE = re.compile(r"lane \d|\b1 x |\b(nan|inf)\b")
_ONLY_FOR_EDITORS = re.compile(
    r" ?Continuing skips this site\.| Continue to a Python stop first\."
    r"|^Next: continue to skip.*|^cuda-gdb caught a SIGINT.*"
)


def for_a_terminal(text: str) -> str:
    """Replaces each setting, such as `"checks": ["memory"]`, by what one types for it."""

    def typed(match: re.Match[str]) -> str:
        variables, words = _as_options(match)
        return f"`{shlex.join([*variables, *words])}`" if variables or words else match[0]

    return _ONLY_FOR_EDITORS.sub("", _SETTING.sub(typed, text).replace("`subProcess`", "`--subprocess`"))


def _as_options(setting: re.Match[str]) -> tuple[list[str], list[str]]:
    """Returns the environment variables and the options that stand for a setting."""
    try:
        key, value = setting[1], json.loads(setting[2])
    except ValueError:
        return [], []
    if key == "env":
        return [f"{name}={text}" for name, text in value.items()], []
    if key == "checks":
        return [], ["--check", ",".join(value)]
    if key == "subProcess":
        return [], ["--subprocess"]
    return [], ["--set", f"{key}={value if isinstance(value, str) else setting[2]}"]


def next_command(options: Options, stop: StopReport, is_on_gpu: bool) -> str | None:
    """Returns the command that would tell the most after this stop. Its text must still be the adapter's own."""
    variables: list[str] = []
    odd = [name for name, value in stop.lanes.items() if name.isidentifier() and _HAS_ODD_LANE.search(value)]
    if "coreFile" in options.keys:  # Its program may not be here to run again.
        return None
    if setting := _SETTING.search("\n".join(stop.text)):
        variables, more = _as_options(setting)
    elif odd and not stop.prints:
        more = ["--print", f"$block({odd[0]})"]
    elif is_on_gpu and not options.dump:
        more = ["--dump", "stop.nvcudmp"]
    elif stop.kind == "crash" and stop.source and stop.file and not options.breaks:
        more = ["--break", f"{_short(stop.file)}:{stop.line}"]
    else:
        return None
    # compute-sanitizer's checks take the place of the others, and of breakpoints. A dump's file is there by now.
    replaced = ["--check", "--break", "--if", "--print", "--watch"] if more[:1] == ["--check"] else []
    earlier = _without(options.words, [*replaced, "--dump"])
    # A --print is for every stop only before any --break, and a --break must not take over the user's own.
    words = [*earlier, *more] if more[:1] == ["--break"] else [*more, *earlier]
    return shlex.join([*variables, "cuda-dap", "run", *words, "--", *options.command])


def _without(words: list[str], options: list[str]) -> list[str]:
    kept, is_dropping = [], False
    for word in words:
        if word.startswith("--"):
            is_dropping = word.partition("=")[0] in options
        if not is_dropping:
            kept.append(word)
    return kept


def _short(path: str) -> str:
    relative = os.path.relpath(path)
    return path if relative.startswith("..") else relative
