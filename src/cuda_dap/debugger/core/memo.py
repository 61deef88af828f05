"""A cache for results that take a round trip to compute."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


class Memo:
    """Computes each result once, even when several requests ask for it at the same time."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, anyio.Lock] = {}

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        async with self._locks.setdefault(key, anyio.Lock(fast_acquire=True)):
            if key not in self._results:
                self._results[key] = await compute()
            result: T = self._results[key]
            return result

    def clear(self) -> None:
        self._results.clear()
