"""Parses PTX into the parts of `syntax.py`.

The grammar is that of statements and scopes. It needs no table of instructions, so new ones parse like any other.
"""

import codecs
import os
import re
from typing import NoReturn

from cuda_dap.ptx.syntax import Function, Instruction, Label, Location, Module, Operand, PtxError, Scope

_NAME = r"[A-Za-z_$%][\w$]*"
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT_OR_STRING = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_STRING}", re.DOTALL)
_SPACE = re.compile(r"\s*")

_HEADER = re.compile(r"\.version\s+(\d{1,3})\.(\d{1,3})\s+\.target\s+(\w+(?:\s*,\s*\w+)*)(?:\s+\.address_size\s+\d+)?")
_FILE = re.compile(rf"\.file\s+(\d{{1,9}})\s+({_STRING})(?:\s*,\s*\d+)*")
_SECTION = re.compile(r"\.section\s+([\w.]+)\s*\{([^}]*)\}")
_FUNCTION = re.compile(
    rf"(?:\.(?:visible|weak|extern)\s+)*\.(entry|func)\s*(?:\.attribute\s*\(.*?\)\)\s*)?(?:\([^)]*\)\s*)?({_NAME})"
    rf"(?:\.pragma\s*{_STRING}\s*;|[^;{{])*"
)
_DIRECTIVE = re.compile(rf'\.(?:{_STRING}|[^;"])*;')

_LABEL = re.compile(rf"({_NAME})\s*:(?!:)")
_POSITION = r"(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})"
_LOC = re.compile(rf"\.loc\s+{_POSITION}(?:\s*,\s*function_name\s+([^,]+),\s*inlined_at\s+{_POSITION})?")
# Vector registers, which only inline assembly has, are passed over like any other directive.
_REGISTERS = re.compile(r"\.reg\s*\.(?!v\d)(\w+)([^;]*);")
_DECLARED = re.compile(rf"({_NAME})\s*(?:<\s*(\d{{1,9}})\s*>)?")
_INSTRUCTION = re.compile(rf"(?:@\s*(!?)\s*({_NAME})\s+)?([a-z]\w*)((?:\s*\.[\w:]+)*)([^;]*);")
_OPERAND = re.compile(r"(?:\[[^\]]*\]|\{[^}]*\}|\([^)]*\)|[^,\[{(])+")
_DEEPEST_SCOPE = 100


def parse(text: str) -> Module:
    return _Parser(text).module()


def _without_comments(text: str) -> str:
    """Blanks the comments out, so that every offset stays the same."""
    return _COMMENT_OR_STRING.sub(lambda match: match[0] if match[0][0] == '"' else " " * len(match[0]), text)


class _Parser:
    """Reads one module from start to end."""

    def __init__(self, text: str) -> None:
        self._module = Module(text)
        self._text = _without_comments(text)
        self._offset = 0
        self._locations: dict[tuple[str, ...], Location] = {}  # The latest at each file, line and column.

    def module(self) -> Module:
        module = self._module
        header = self._take(_HEADER) or self._fail("`.version` and `.target`")
        module.version = int(header[1]), int(header[2])
        module.target, *options = [word.strip() for word in header[3].split(",")]
        module.is_debug, module.header_end = "debug" in options, header.end()
        while self._next_character():
            if file := self._take(_FILE):
                module.files[int(file[1])] = self._file_name(file[2])
            elif section := self._take(_SECTION):
                module.sections[section[1]] = module.sections.get(section[1], "") + section[2]
            elif function := self._take(_FUNCTION):
                self._function(function)
            elif not self._take(_DIRECTIVE):
                self._fail("a directive")
        module.strings = _strings(module.sections.get(".debug_str", ""))
        return module

    def _function(self, header: re.Match[str]) -> None:
        if self._next_character() == ";":  # This is only a declaration.
            self._offset += 1
        elif self._next_character() == "{":
            function = Function(header[2], header[1] == "entry", header[0], self._offset)
            self._body(function)
            function.body_end = self._offset
            self._module.functions.append(function)
        else:
            self._fail("a function's body")

    def _body(self, function: Function) -> None:
        self._offset += 1
        scopes = [Scope()]
        location: Location | None = None
        while scopes:
            character = self._next_character()
            if character == "{" and len(scopes) < _DEEPEST_SCOPE:
                scopes.append(Scope(parent=scopes[-1]))
                self._offset += 1
            elif character == "}":
                scopes.pop()
                self._offset += 1
            elif loc := self._take(_LOC):
                location = self._location(loc)
            elif registers := self._take(_REGISTERS):
                _declare(scopes[-1], registers[1], registers[2])
            elif label := self._take(_LABEL):
                function.statements.append(Label(label[1], label.start(), scopes[-1]))
            elif instruction := self._take(_INSTRUCTION):
                function.statements.append(_instruction(instruction, scopes[-1], location))
            elif not self._take(_DIRECTIVE):
                self._fail("a statement")

    def _location(self, loc: re.Match[str]) -> Location:
        caller = None
        if loc[4]:
            caller = self._locations.get(loc.group(5, 6, 7)) or Location(int(loc[5]), int(loc[6]))
        location = Location(int(loc[1]), int(loc[2]), int(loc[3]), loc[4] and loc[4].strip(), caller)
        self._locations[loc.group(1, 2, 3)] = location
        return location

    def _file_name(self, quoted: str) -> str:
        """Compilers write the bytes of a name that are not ASCII as octal escapes."""
        try:
            return os.fsdecode(codecs.decode(os.fsencode(quoted[1:-1]), "unicode_escape").encode("latin-1"))
        except UnicodeError:
            self._fail("a file's name")

    def _next_character(self) -> str:
        space = _SPACE.match(self._text, self._offset)
        assert space
        self._offset = space.end()
        return self._text[self._offset : self._offset + 1]

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._next_character()
        match = pattern.match(self._text, self._offset)
        if match:
            self._offset = match.end()
        return match

    def _fail(self, expected: str) -> NoReturn:
        line = self._module.text.count("\n", 0, self._offset) + 1
        raise PtxError(f"Line {line} of its PTX can't be read: {expected} should be there.")


def _declare(scope: Scope, type: str, names: str) -> None:
    for name, count in _DECLARED.findall(names):
        if count:
            scope.numbered[name] = (type, int(count))
        else:
            scope.single[name] = type


def _instruction(match: re.Match[str], scope: Scope, location: Location | None) -> Instruction:
    negation, predicate, name, modifiers, operands = match.groups()
    return Instruction(
        start=match.start(),
        end=match.end(),
        guard=negation + predicate if predicate else None,
        name=name,
        modifiers=tuple(modifiers.replace(".", " ").split()),
        operands=tuple(_operand(text.strip()) for text in _OPERAND.findall(operands) if not text.isspace()),
        scope=scope,
        location=location,
    )


def _operand(text: str) -> Operand:
    if text.startswith("["):
        return Operand(text, ())
    items = (item.strip() for item in re.split(r"[,|{}()]", text))
    return Operand(text, tuple(item for item in items if item))


def _strings(section: str) -> dict[str, str]:
    """Returns the strings of a section that has a label before each, and the bytes as numbers."""
    _, *parts = re.split(rf"({_NAME}):", section)
    strings = {}
    for label, data in zip(parts[::2], parts[1::2], strict=True):
        codes = bytes(int(number) % 256 for number in re.findall(r"(?<![\w.])\d{1,3}\b", data))
        strings[label] = os.fsdecode(codes.partition(b"\0")[0])
    return strings
