"""The places where a module may make a NaN or an infinity, and the tags by which a thread names them."""

from dataclasses import dataclass
from enum import Enum

from cuda_dap.ptx.floats import Format
from cuda_dap.ptx.syntax import Position

# Tag 0 stands for nothing. The tags of sites are higher than this one, so of two tags the higher says more.
PASSED_ON = 1  # The thread has computed with a NaN that it did not make.
_FIRST_SITE_TAG = 2


class FloatCheck(str, Enum):
    """What a kernel is checked for, by its name in the configuration."""

    NAN = "nan"
    INF = "inf"


@dataclass(frozen=True)
class Site:
    """An operation in the source. Its copies in an unrolled loop are all one site."""

    positions: tuple[Position, ...]  # The innermost comes first. There are none if the compiler gave no line.
    operation: str
    format: Format
    operand_formats: tuple[Format, ...]
    stops_at_once: bool  # Otherwise the thread stops later, where the value leaves its registers.


class Sites:
    """Gives each site of a module a tag for each check."""

    def __init__(self) -> None:
        self.by_tag: dict[int, tuple[Site, FloatCheck]] = {}
        self._tags: dict[tuple[Site, FloatCheck], int] = {}

    @property
    def tag_count(self) -> int:
        return _FIRST_SITE_TAG + len(self.by_tag)

    def tag_of(self, site: Site, check: FloatCheck) -> int:
        tag = self._tags.setdefault((site, check), self.tag_count)
        self.by_tag[tag] = site, check
        return tag
