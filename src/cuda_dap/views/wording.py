"""cuda-gdb's types, values and errors, as a person would say them."""

import re

from cuda_dap.debugger.core.reading import Cause, Missing, Reading
from cuda_dap.debugger.values.model import Text
from cuda_dap.debugger.values.printed_structs import without_internals

_LONGEST_NAME = 60
_LONGEST_SUMMARY = 160
_DEEPEST_TEMPLATE = 8
_DECLARED_SPACES = {"shared": "__shared__ ", "constant": "__constant__ "}
_CAUSES = {
    Cause.OPTIMIZED_OUT: "optimized out: no register or memory holds it at this point",
    Cause.DUMP_WITHOUT_MEMORY: "not in this dump: it was made without memory",
    Cause.LEFT_OUT_OF_DUMP: "not in this dump: never allocated, or left out, like managed memory",
    Cause.NO_DEVICE_MEMORY: "not readable: the driver shows no device memory at this address",
    Cause.BAD_DEBUG_INFORMATION: "not readable: the debug information gives an invalid address",
    Cause.DEBUGGER_TOO_OLD: "not readable: this cuda-gdb can't read it for this thread; a newer one may",
    Cause.CALL_ON_DEVICE: "functions can't be called in device code",
    Cause.NO_PROCESS: "a core dump can't be changed or run",
}
_ESCAPED = {"\n": r"\n", "\t": r"\t", "\r": r"\r", '"': r"\"", "\\": r"\\"}
UNCONSTRUCTED = "<not constructed yet, or damaged>"


def tidy_type(name: str) -> str:
    """Drops where a value is kept, except for the memory spaces that a programmer declares."""
    name = re.sub(r"@(\w+) ?", lambda match: _DECLARED_SPACES.get(match[1], ""), name)
    name = re.sub(r"\b(?:THRUST|CUB)_\w+_NS::|_INTERNAL_\w+::|__cxx11::", "", name)
    return name.strip()


def shorten(name: str) -> str:
    """Folds template arguments, the innermost first, until the name fits."""
    if "operator" in name:  # The brackets in its name may not come in pairs.
        return name
    for depth in range(_DEEPEST_TEMPLATE, 0, -1):
        if len(name) <= _LONGEST_NAME:
            break
        name = _fold_templates(name, depth)
    return name


def _fold_templates(name: str, depth: int) -> str:
    """Replaces the template arguments that are nested `depth` levels deep by an ellipsis."""
    kept, level = [], 0
    for character in name:
        if character == ">":
            level -= 1
        if level < depth:
            kept.append(character)
        if character == "<":
            level += 1
            if level == depth:
                kept.append("…")
    return "".join(kept)


def why_missing(missing: Missing) -> str:
    if missing.cause is Cause.HOST_MEMORY_IN_DUMP:
        return f"not in this dump: {missing.detail}"
    return _CAUSES.get(missing.cause, missing.detail)


def describe(value: Reading) -> str:
    if isinstance(value, Missing):
        return f"<{why_missing(value)}>"
    # cuda-gdb drops the byte before an incomplete UTF-8 sequence too, so the text can't be shown as whole.
    text = re.sub(r"(?:(?<=[\"'>]), )?<incomplete sequence [^>]*>", "…", value.text)
    return f"{text} (may be stale: {value.guess})" if value.guess else text


def summary(text: str) -> str:
    """Returns a printed struct or array on one short line, without the internals of libraries and compilers."""
    return shortened(without_internals(text.replace("\n", " ")))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SUMMARY else text[:_LONGEST_SUMMARY].rstrip() + "…"


def shadowed(name: str, depth: int) -> str:
    """Returns the name of a variable that `depth` inner ones hide."""
    if depth > 1:
        return f"{name} (outer {depth})"
    return f"{name} (outer)" if depth else name


def c_string(data: bytes) -> str:
    text, ended, _ = data.partition(b"\0")
    return quoted_text(Text(text, is_whole=bool(ended)))


def quoted_text(text: Text | None) -> str:
    if text is None:
        return UNCONSTRUCTED
    return quoted(text.data) if text.is_whole else f"{quoted(text.data)}..."


def quoted(data: bytes) -> str:
    """Returns the bytes as a C literal. What isn't printable UTF-8 is in octal."""

    def escape(char: str) -> str:
        return (
            char if char.isprintable() else "".join(f"\\{byte:03o}" for byte in char.encode(errors="surrogateescape"))
        )

    return '"' + "".join(_ESCAPED.get(char) or escape(char) for char in data.decode(errors="surrogateescape")) + '"'
