"""Finds the names and types of a kernel's parameters where it has no debug information for them."""

import ast
import os
import re
from dataclasses import dataclass
from glob import escape, glob
from pathlib import Path

from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import modules, python_sources
from cuda_dap.debugger.state.launch_arguments import Argument, Launch
from cuda_dap.debugger.values import template_names
from cuda_dap.system import procfs

_TRITON_TYPES = {
    **{"i1": "bool", "i8": "signed char", "i16": "short", "i32": "int", "i64": "long"},
    **{"f16": "__half", "bf16": "__nv_bfloat16", "f32": "float", "f64": "double"},
    **{"f8E4M3FN": "__nv_fp8_e4m3", "f8E5M2": "__nv_fp8_e5m2"},
}
_PTX_TYPES = {"ptr": "void*", "u32": "int", "u64": "long", "f32": "float", "f64": "double"}
_MOST_ADDED_BY_TRITON = 2  # Its newest releases pass two pointers of their own after the user's arguments.
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DECLARATION = re.compile(r"(.*[\s*&>])(\w+)\s*(?:=.*)?", re.DOTALL)
_HEADER_LINES = 60


@dataclass(frozen=True)
class Declared:
    """A parameter. Its name or its type is empty if we don't know it."""

    name: str = ""
    type: str = ""


async def of_kernel(snapshot: Snapshot, launch: Launch) -> list[Declared]:
    """Returns one for each of the user's own arguments, which come first."""
    entry = await symbols.line_at(snapshot.gdb, launch.start)
    path = snapshot.debuggee.sources.readable(await modules.full_path(snapshot, entry.file)) if entry else None
    if entry and entry.file.endswith(".py"):
        return _in_tritons_cache(snapshot, launch) or _in_python(snapshot, launch, path or "", entry.line)
    count = len(launch.arguments)
    signature = await symbols.demangled(snapshot.gdb, launch.symbol)
    name = symbols.without_parameters(signature)
    types = template_names.split(signature[len(name) + 1 : -1])
    plain_name = re.split(r"[ :]", name.partition("<")[0])[-1]
    written = _in_source(path, entry.line, plain_name) if path and entry else []
    written = written if len(written) == count else [Declared()] * count
    if len(types) != count:
        return written
    return [Declared(each.name, type_name) for each, type_name in zip(written, types, strict=True)]


def _in_source(path: str, line: int, kernel: str) -> list[Declared]:
    """Reads the parameters of the kernel's nearest definition. Optimised code may start on a line of its body."""
    lines = Path(path).read_text(errors="replace").split("\n")
    before, after = (
        "\n".join(part) for part in (lines[: line - 1][-_HEADER_LINES:], lines[line - 1 :][:_HEADER_LINES])
    )
    # A brace in the first column ends a function. What lies beyond it may be another overload.
    before, after = before.rpartition("\n}")[2], after.partition("\n}")[0]
    header = _COMMENT.sub(" ", before) + "\n" + _COMMENT.sub(" ", after).partition("{")[0] + "{"
    listed = re.match(rf"(?s).*\b{re.escape(kernel)}\s*\(([^;{{}}#]*)\)\s*\{{", header)
    declarations = [_DECLARATION.fullmatch(each) for each in template_names.split(listed[1])] if listed else []
    return [_declared(declaration) if declaration else Declared() for declaration in declarations]


def _declared(declaration: re.Match[str]) -> Declared:
    if declaration[2] in ("char", "short", "int", "long", "float", "double", "const", "__restrict__"):
        return Declared()  # The parameter has no name.
    return Declared(declaration[2], " ".join(re.sub(r"__restrict(__)?|__grid_constant__", "", declaration[1]).split()))


def _in_tritons_cache(snapshot: Snapshot, launch: Launch) -> list[Declared]:
    """Triton keeps each compiled kernel beside its intermediate code, which alone has the types of its pointers.

    A kernel that we have rewritten has other bytes. It is one of those with its name and its layout then, and we take
    what they all agree on. A dump may be from another machine, whose kernel this cache lacks.
    """
    from cuda_dap.binary.kernel_parameters import read_layout

    alike = []
    for path in map(Path, glob(os.path.join(escape(_tritons_cache(snapshot)), "*", f"{escape(launch.symbol)}.ttir"))):
        cubin = path.with_suffix(".cubin")
        layout = read_layout(str(cubin), launch.symbol) if cubin.is_file() else None
        if layout and layout.code == launch.layout.code:
            return _in_intermediate_code(path, launch)
        if layout and layout.places == launch.layout.places and snapshot.debuggee.local_pid:
            alike.append(_in_intermediate_code(path, launch))
    if len(set(map(len, alike))) != 1:
        return []
    return [_agreed(choices, argument) for argument, *choices in zip(launch.arguments, *alike, strict=False)]


def _agreed(choices: list[Declared], argument: Argument) -> Declared:
    names, types = {each.name for each in choices}, {each.type for each in choices}
    return Declared(names.pop() if len(names) == 1 else "", types.pop() if len(types) == 1 else _ptx_type(argument))


def _in_intermediate_code(path: Path, launch: Launch) -> list[Declared]:
    header = re.search(r"tt\.func public .*", path.read_text(errors="replace"))
    found = re.findall(r"%(\w+): (!tt\.ptr<)?([!\w]+)", header[0] if header else "")
    is_whole = 0 <= len(launch.arguments) - len(found) <= _MOST_ADDED_BY_TRITON
    is_plain = not any(type_name.startswith("!") for _, _, type_name in found)  # A tensor descriptor is several.
    return [_triton_parameter(*parameter) for parameter in found] if is_whole and is_plain else []


def _triton_parameter(name: str, is_pointer: str, type_name: str) -> Declared:
    c_type = _TRITON_TYPES.get(type_name, "void" if is_pointer else "")
    return Declared("" if re.fullmatch(r"arg\d+", name) else name, f"{c_type}*" if is_pointer else c_type)


def _tritons_cache(snapshot: Snapshot) -> str:
    pid = snapshot.debuggee.local_pid
    entries = [entry.partition("=") for entry in procfs.read(pid, "environ").split("\0")] if pid else []
    environment = {name: value for name, _, value in entries} or os.environ
    home = environment.get("TRITON_HOME") or environment.get("HOME", "")
    return environment.get("TRITON_CACHE_DIR") or os.path.join(home, ".triton", "cache")


def _in_python(snapshot: Snapshot, launch: Launch, path: str, line: int) -> list[Declared]:
    """Triton leaves out arguments that are 1 or None, so only the highest count proves that each name has its own."""
    function = python_sources.function_at(snapshot.debuggee.sources, path, line)
    parameters = function.args.args if function and function.name == launch.symbol else []
    names = [each.arg for each in parameters if not (each.annotation and "constexpr" in ast.unparse(each.annotation))]
    if not names or len(names) + _MOST_ADDED_BY_TRITON != len(launch.arguments):
        names = [""] * len(launch.arguments)
    return [Declared(name, _ptx_type(argument)) for name, argument in zip(names, launch.arguments, strict=False)]


def _ptx_type(argument: Argument) -> str:
    return _PTX_TYPES.get(argument.ptx_type, "")
