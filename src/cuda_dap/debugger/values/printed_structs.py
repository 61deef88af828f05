"""Takes the internals of libraries and compilers out of a struct that cuda-gdb has printed as one text."""

import re

from cuda_dap.debugger.values.inherited_members import BASE_PREFIX, base_name

_STD_STRING = re.compile(
    r"""\{_M_dataplus = [^"]*?_M_p = 0x[0-9a-f]+ (["'].*?)\}, """
    r"_M_string_length = (\w+).*?_M_allocated_capacity = \w+\}\}"
)
_ESCAPE = re.compile(r"\\(?:[0-7]{3}|.)")
_STD_VECTOR = re.compile(r"\{<std::_Vector_base<.*?_M_end_of_storage = \w+\}, <No data fields>\}\}, <No data fields>\}")


def without_failed_strings(printed: str) -> str:
    """cuda-gdb looks for a string behind every pointer to bytes, and on the host even for one of the device's."""
    return re.sub(r"(0x[0-9a-f]+) <error: [^<>]*>", r"\1", printed)


def without_internals(printed: str) -> str:
    printed = without_failed_strings(printed)
    printed = re.sub(rf"\b{BASE_PREFIX}\w+(?= = )", lambda member: base_name(member[0]), printed)
    printed = re.sub(r"_vptr\.\w+ = 0x[0-9a-f]+(?: <[^{}=]*>)?(?:, )?", "", printed)
    return _STD_VECTOR.sub("{…}", _STD_STRING.sub(_std_string, printed))


def _std_string(match: re.Match[str]) -> str:
    """Returns the string's text, with a mark if cuda-gdb has cut it short at a NUL inside it."""
    runs = re.findall(r"""\"((?:[^"\\]|\\.)*)"|'(.+?)' <repeats (\d+) times>""", match[1])
    shown = sum(len(_ESCAPE.sub("?", text or char).encode()) * int(count or 1) for text, char, count in runs)
    is_cut_unmarked = shown < int(match[2], 0) and not match[1].endswith(("...", "…"))
    return f"{match[1]}…" if is_cut_unmarked else match[1]
