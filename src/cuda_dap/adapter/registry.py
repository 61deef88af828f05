"""Declares a request: its arguments, its capabilities, and when it may run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda_dap.protocol.model import Model

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Model | None]])


@dataclass(frozen=True)
class Route:
    handle: Callable[..., Awaitable[Model | None]]
    arguments: type[Model]
    reads_stop: bool
    holds_events: bool
    ordered: bool


ROUTES: dict[str, Route] = {}
CAPABILITIES: dict[str, Any] = {}


def request(
    command: str,
    *capabilities: str,
    reads_stop: bool = False,
    holds_events: bool = False,
    ordered: bool = False,
) -> Callable[[Handler], Handler]:
    """`reads_stop`: resuming cancels it. `holds_events`: events wait for its response.

    `ordered`: it runs after earlier ordered requests have finished, and can't be cancelled half done.
    """

    def register(handle: Handler) -> Handler:
        ROUTES[command] = Route(handle, handle.__annotations__["args"], reads_stop, holds_events, ordered)
        CAPABILITIES.update(dict.fromkeys(capabilities, True))
        return handle

    return register
