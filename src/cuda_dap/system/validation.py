"""Pydantic's complaints as sentences."""

import json

from pydantic import ValidationError


def explain(error: ValidationError) -> str:
    """One clause for each key that is wrong. A union's alternatives share theirs."""
    wanted: dict[str, tuple[list[str], object]] = {}
    for problem in error.errors():
        # Union members appear in the path under names such as `list[str]` or `function-after[...]`.
        parts = [
            part
            for part in problem["loc"]
            if isinstance(part, int)
            or not ("[" in part or part[:1].isupper() or part in ("str", "int", "bool", "float"))
        ]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).lstrip(".")
        text = problem["msg"].removeprefix("Value error, ").replace("Input should be", "should be")
        given = None if problem["type"] in ("missing", "value_error") else problem["input"]
        texts, _ = wanted.setdefault(key, ([], given))
        texts.append("is missing" if problem["type"] == "missing" else text)
    clauses = []
    for key, (texts, given) in wanted.items():
        if any(other.startswith((f"{key}.", f"{key}[")) for other in wanted):
            continue  # The more exact complaint says it better.
        text = " or ".join(dict.fromkeys(texts)).replace(" or should be ", " or ")
        shown = "" if given is None else f", not {json.dumps(given, default=str)[:80]}"
        clauses.append(f"`{key}` {text}{shown}" if key else text)
    return "; ".join(clauses).rstrip(".") + "."
