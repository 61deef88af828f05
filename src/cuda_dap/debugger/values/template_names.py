"""Splits the name of a C++ type into its template and its arguments."""

import re
from dataclasses import dataclass

_INTEGER = re.compile(r"(?:\([\w ]+\))?(-?\d+)[uUlL]*")


@dataclass(frozen=True)
class TypeName:
    """A type, or a template's argument that is a value. `name` has no namespaces."""

    name: str
    arguments: tuple["TypeName", ...] = ()

    @property
    def integer(self) -> int | None:
        match = _INTEGER.fullmatch(self.name)
        return int(match[1]) if match else None

    @property
    def integers(self) -> list[int]:
        """Those of its arguments that are integers."""
        return [argument.integer for argument in self.arguments if argument.integer is not None]

    def find(self, name: str) -> "TypeName | None":
        """Returns the first type of that name among itself and its arguments, at any depth."""
        if self.name == name:
            return self
        return next(filter(None, (argument.find(name) for argument in self.arguments)), None)


def parse(text: str) -> TypeName:
    arguments = arguments_of(text)
    name = text.partition("<")[0] if arguments else text
    return TypeName(name.rpartition("::")[2].strip(), tuple(map(parse, arguments)))


def arguments_of(text: str) -> list[str]:
    """Returns a template's arguments as they are written. A type that is inside a template has none of its own."""
    start, end = text.find("<"), text.rfind(">")
    return split(text[start + 1 : end]) if 0 <= start < end and "::" not in text[end:] else []


def split(arguments: str) -> list[str]:
    """Splits a list of types at the commas that are inside no brackets."""
    parts, depth = [""], 0
    for character in arguments:
        depth += (character in "<([{") - (character in ">)]}")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def of_class(definition: str) -> str:
    """Returns the name in the first line of what cuda-gdb's `ptype` prints for a class, or nothing for other types."""
    if not re.search(r"\}(?: |&|@\w+|const)*$", definition):
        return ""
    match = re.match(r"(?:@\w+ |const |volatile )*(?:struct|class) (.+?)(?: : | \{)", definition)
    return match[1] if match else ""
