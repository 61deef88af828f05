"""Finds the parts of a struct or an array in the one line of text that cuda-gdb prints for it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)+'|[<>{},]| = """)
_REPEATS = re.compile(r"\s*<repeats (\d+) times>")


@dataclass
class Part:
    """A value in the text. An element has no name, and a base class on the host has its own in angle brackets."""

    name: str
    start: int
    end: int = 0
    text: str = ""
    parts: list["Part"] = field(default_factory=list)
    repeats: int = 1

    @property
    def is_base(self) -> bool:
        """Whether it is a base class. In device code, that is a member with this prefix."""
        return self.name.startswith(("<", "__b_"))

    def walk(self, steps: tuple[str, ...] = ()) -> Iterator[tuple["Part", tuple[str, ...]]]:
        """Yields itself and all that is inside it, each with the names of the parts that lead there."""
        yield self, steps
        for part in self.parts:
            yield from part.walk((*steps, part.name))

    @property
    def is_pointer(self) -> bool:
        return self.text.startswith("0x")

    def first(self, is_wanted: Callable[["Part"], bool]) -> tuple["Part", tuple[str, ...]]:
        """Returns the first such part at any depth, with the way to it. Raises LookupError if there is none."""
        for part, path in self.walk():
            if is_wanted(part):
                return part, path
        raise LookupError()

    @property
    def numbers(self) -> list[int]:
        """All the whole numbers in it, in order. Pointers count as numbers."""
        word = self.text.partition(" ")[0]
        own = [int(word, 0)] if re.fullmatch(r"-?\d+|0x[0-9a-f]+", word) else []
        return (own or [number for part in self.parts for number in part.numbers]) * self.repeats


def parse(text: str) -> Part:
    top = Part("", 0)
    open_parts = [top]
    for token in _outside_angle_brackets(text):
        current = open_parts[-1]
        if token[0] == " = ":
            current.name, current.start = text[current.start : token.start()].strip(), token.end()
        elif token[0] == "{":
            open_parts.append(Part("", token.end()))
        elif token[0] in (",", "}") and len(open_parts) > 1:
            _close(open_parts.pop(), text, token.start())
            if current.text and current.text != "<No data fields>" and not current.name.startswith("static "):
                open_parts[-1].parts.append(current)
            if token[0] == ",":
                open_parts.append(Part("", token.end()))
    _close(top, text, len(text))
    return top


def _outside_angle_brackets(text: str) -> Iterator[re.Match[str]]:
    """Those hold a base class's name, a symbol or a note, and their commas separate no parts."""
    depth = 0
    for token in _TOKEN.finditer(text):
        depth = max(depth + (token[0] == "<") - (token[0] == ">"), 0)
        if not depth:
            yield token


def _close(part: Part, text: str, end: int) -> None:
    written = text[part.start : end].removesuffix("...")
    repeats = _REPEATS.search(written, written.rfind("}") + 1)
    if repeats:
        written, part.repeats = written[: repeats.start()], int(repeats[1])
    part.end = part.start + len(written)
    part.text = written.strip()
    part.start = part.end - len(written.lstrip())
