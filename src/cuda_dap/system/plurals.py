"""Counts in English."""


def counted(count: int, noun: str) -> str:
    """Returns `1 thread` or `1,024 threads`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
