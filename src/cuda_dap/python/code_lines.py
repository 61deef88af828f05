"""Finds the line where a Python breakpoint belongs.

debugpy moves one from a line without code backwards, even into the function before, and so stops too early.
"""

import ast
import warnings
from pathlib import Path

from cuda_dap.system.errors import CudaDapError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class CodeLines:
    """The lines of a Python file that have code."""

    def __init__(self, path: str) -> None:
        self._lines: set[int] = set()
        self._definitions: set[int] = set()  # The lines on which a function or a class begins.
        self._text, self._module = _parse(path)
        unvisited: list[ast.AST] = [self._module] if self._module else []
        while unvisited:
            unvisited += self._add(unvisited.pop())

    def line_for(self, line: int) -> int:
        """Returns the line itself if it is part of a statement, or else the next line with code in its block."""
        if not self._module or line in self._lines:
            return line
        following = min((each for each in self._lines if each > line), default=None)
        if following is None or following in self._definitions or self._leaves_block(line, following):
            raise CudaDapError(f"Line {line} has no code.")
        return following

    def _leaves_block(self, first: int, last: int) -> bool:
        """Only its indentation tells which block a comment belongs to."""
        indents = [len(text) - len(text.lstrip()) for text in self._text[max(first - 1, 0) : last] if text.strip()]
        return min(indents) < indents[0]

    def _add(self, node: ast.AST) -> list[ast.AST]:
        """Notes the node's own lines, and returns those of its parts that are still to be added."""
        if _is_docstring(node) or isinstance(node, ast.Global | ast.Nonlocal):
            return []
        if isinstance(node, _DEFINITIONS):
            self._definitions.update(each.lineno for each in (node, *node.decorator_list))
        has_body = hasattr(node, "body") or isinstance(node, ast.Match)
        if isinstance(node, ast.expr | ast.pattern) or (isinstance(node, ast.stmt) and not has_body):
            self._lines.update(range(node.lineno, (node.end_lineno or node.lineno) + 1))
            return []
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            self._lines.add(node.lineno)
        return list(ast.iter_child_nodes(node))


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _parse(path: str) -> tuple[list[bytes], ast.Module | None]:
    """Returns a file's lines and tree, unless it isn't here or only the program's own Python can parse it."""
    try:
        source = Path(path).read_bytes()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return source.splitlines(), ast.parse(source)
    except (OSError, SyntaxError, ValueError, RecursionError):
        return [], None
