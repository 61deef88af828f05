"""Turns Pydantic's validation errors into sentences."""

import json

from pydantic import ValidationError


def explain(error: ValidationError) -> str:
    """Returns a sentence with one clause for each key that is wrong. A union's alternatives share one clause."""
    wanted: dict[str, tuple[list[str], object]] = {}
    for problem in error.errors():
        key = _key_path(problem["loc"])
        text = problem["msg"].removeprefix("Value error, ").replace("Input should be", "should be")
        given = None if problem["type"] in ("missing", "value_error") else problem["input"]
        texts, _ = wanted.setdefault(key, ([], given))
        texts.append("is missing" if problem["type"] == "missing" else text)
    clauses = []
    for key, (texts, given) in wanted.items():
        if any(other.startswith((f"{key}.", f"{key}[")) for other in wanted):
            continue  # A part of this key has an error of its own, which is more exact.
        text = " or ".join(dict.fromkeys(texts)).replace(" or should be ", " or ")
        shown = "" if given is None else f", not {json.dumps(given, default=str)[:80]}"
        clauses.append(f"`{key}` {text}{shown}" if key else text)
    return "; ".join(clauses).rstrip(".") + "."


def _key_path(location: tuple[int | str, ...]) -> str:
    """Returns an error's location as the user would write it, such as `env[0].name`."""
    path = ""
    for part in location:
        if isinstance(part, int):
            path += f"[{part}]"
        elif not _is_union_member(part):
            path += f".{part}"
    return path.lstrip(".")


def _is_union_member(part: str) -> bool:
    """Whether a part of a location is Pydantic's name for a type, such as `list[str]` or `function-after[...]`."""
    return "[" in part or part[:1].isupper() or part in ("str", "int", "bool", "float")
