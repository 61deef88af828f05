"""cuda-gdb's types, values and errors, as a person would say them."""

import re

_LONGEST_NAME = 60
_LONGEST_SUMMARY = 160
_MATTERS = {"shared": "__shared__ ", "constant": "__constant__ "}
_REASONS = {
    r"CUDBG_ERROR_MISSING_DATA": "not in this dump: never allocated, or left out, like managed memory",
    r"CUDBG_ERROR_INVALID_(MEMORY_ACCESS|MEMORY_SEGMENT)": "not readable: no device memory at this address",
    r"CUDBG_ERROR_INVALID_ADDRESS": "not readable: the debug information gives an invalid address",
    r"CUDBG_ERROR_INVALID_WARP": "not readable: this cuda-gdb can't read it for this thread; a newer one may",
    r"does not support function calls": "functions can't be called in device code",
    r"may-call-functions is off": "a hover calls no functions; use a watch or the console",
    r"without a process to debug": "a core dump can't be changed or run",
}
_STD_STRING = re.compile(
    r"""\{_M_dataplus = [^"]*?_M_p = 0x[0-9a-f]+ (["'].*?)\}, """
    r"_M_string_length = (\w+).*?_M_allocated_capacity = \w+\}\}"
)
_ESCAPE = re.compile(r"\\(?:[0-7]{3}|.)")
_ESCAPED = {"\n": r"\n", "\t": r"\t", "\r": r"\r", '"': r"\"", "\\": r"\\"}
_STD_VECTOR = re.compile(r"\{<std::_Vector_base<.*?_M_end_of_storage = \w+\}, <No data fields>\}\}, <No data fields>\}")
UNCONSTRUCTED = "<not constructed yet, or damaged>"
OPTIMIZED_OUT = "<optimized out: no register or memory holds it at this point>"


def tidy_type(name: str) -> str:
    """Drops where a value is kept, except for the memory spaces that a programmer declares."""
    name = re.sub(r"@(\w+) ?", lambda match: _MATTERS.get(match[1], ""), name)
    name = re.sub(r"\b(?:THRUST|CUB)_\w+_NS::|_INTERNAL_\w+::|__cxx11::", "", name)
    return name.strip()


def shorten(name: str) -> str:
    """Folds template arguments, the innermost first, until the name fits."""
    depth = 8
    while len(name) > _LONGEST_NAME and depth and "<" in name and "operator" not in name:
        kept, level = [], 0
        for character in name:
            level -= character == ">"
            if level < depth:
                kept.append(character + "…" * (character == "<" and level == depth - 1))
            level += character == "<"
        name, depth = "".join(kept), depth - 1
    return name


def reason(error: str, in_dump: bool = False, light_dump: bool = False) -> str:
    if light_dump and re.search(r"CUDBG_ERROR|Cannot access memory", error):
        return "not in this dump: it was made without memory"
    if "optimized out" in error:
        return OPTIMIZED_OUT[1:-1]
    if known := next((words for pattern, words in _REASONS.items() if re.search(pattern, error)), None):
        return known
    return f"not in this dump: {error}" if in_dump and error.startswith("Cannot access memory") else error


def tidy_value(text: str) -> str:
    if text in ("<optimized out>", "<unavailable>"):
        return OPTIMIZED_OUT
    text = re.sub(r"^\((cached|possibly)\) (.*)", r"\2 (may be stale: \1)", text)
    text = re.sub(r"(?:(?<=[\"'>]), )?<incomplete sequence [^>]*>", "…", text)  # The byte before it is dropped, too.
    return re.sub(r"(?<![\w\"'])-?nan\(0x[0-9a-f]+\)", "nan", text)


def summary(text: str) -> str:
    text = re.sub(r"\b__b_\d+(\w+) = ", r"\1 = ", tidy_value(" ".join(text.split("\n"))))
    text = re.sub(r"_vptr\.\w+ = 0x[0-9a-f]+(?: <[^{}=]*>)?(?:, )?", "", text)
    return shortened(_STD_VECTOR.sub("{…}", _STD_STRING.sub(_std_string, text)))


def _std_string(match: re.Match[str]) -> str:
    """Marks a text that ends at a NUL inside it."""
    runs = re.findall(r"""\"((?:[^"\\]|\\.)*)"|'(.+?)' <repeats (\d+) times>""", match[1])
    shown = sum(len(_ESCAPE.sub("?", text or char).encode()) * int(count or 1) for text, char, count in runs)
    return match[1] + "…" * (shown < int(match[2], 0) and not match[1].endswith(("...", "…")))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_SUMMARY else text[:_LONGEST_SUMMARY].rstrip() + "…"


def shadowed(name: str, depth: int) -> str:
    """The name of a variable that `depth` inner ones hide."""
    return f"{name} (outer{f' {depth}' * (depth > 1)})" if depth else name


def c_string(data: bytes) -> str:
    text, ended, _ = data.partition(b"\0")
    return quoted(text) + "..." * (not ended)


def quoted(data: bytes) -> str:
    """As a C literal. What isn't printable UTF-8 is in octal."""

    def escape(char: str) -> str:
        return (
            char if char.isprintable() else "".join(f"\\{byte:03o}" for byte in char.encode(errors="surrogateescape"))
        )

    return '"' + "".join(_ESCAPED.get(char) or escape(char) for char in data.decode(errors="surrogateescape")) + '"'
