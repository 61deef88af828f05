"""Finds a kernel's definition in its Python source."""

import ast
from pathlib import Path

from cuda_dap.config.paths import SourceMap


def function_at(sources: SourceMap, file: str, line: int) -> ast.FunctionDef | None:
    """Returns the innermost function around a line, if the file is here and can be parsed."""
    path = sources.readable(file)
    try:
        tree = ast.parse(Path(path).read_bytes()) if path else ast.Module([], [])
    except (OSError, SyntaxError, ValueError):
        return None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    around = [each for each in functions if _first_line(each) <= line <= (each.end_lineno or 0)]
    return max(around, key=_first_line, default=None)


def _first_line(function: ast.FunctionDef) -> int:
    return min([function.lineno, *(decorator.lineno for decorator in function.decorator_list)])
