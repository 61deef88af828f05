"""Declares a request: its arguments, its capabilities, and when it may run."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda_dap.protocol.model import Model

Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Model | None]])


@dataclass(frozen=True)
class Route:
    """A request's handler, and how the dispatcher must run it. `request` explains the flags."""

    handle: Callable[..., Awaitable[Model | None]]
    arguments: type[Model]
    takes_run: bool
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
    """Registers a handler for a command, and advertises the capabilities that it provides.

    The handler takes `session`, or `run` if it starts or ends the program, and `args`, whose annotation is the model
    that the request's arguments are checked against.

    `reads_stop`: a resume cancels the request, since what it reads is gone.
    `holds_events`: events wait until its response is out, so that a `stopped` can't overtake it.
    `ordered`: it runs after earlier ordered requests have finished, and can't be cancelled half done.
    """

    def register(handle: Handler) -> Handler:
        parameters = handle.__annotations__
        ROUTES[command] = Route(handle, parameters["args"], "run" in parameters, reads_stop, holds_events, ordered)
        CAPABILITIES.update(dict.fromkeys(capabilities, True))
        return handle

    return register
