"""Finds the lines of a Python file that run on the GPU."""

import ast
import re

_GPU_DECORATOR = re.compile(r"(numba\.cuda|numba_cuda\S*|triton\S*|cupyx)\.(jit|jit\.rawkernel)|cuda\.jit")


def kernel_lines(source: bytes) -> set[int]:
    """Returns the numbers of the lines in the bodies of Numba, Triton and CuPy kernels and device functions."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    imported = _imported_names(nodes)
    wrapped: set[str] = set()  # These functions are compiled by a call, as in `cuda.jit(function)`.
    for node in nodes:
        if isinstance(node, ast.Call) and _compiles_for_gpu(node, imported):
            wrapped.update(argument.id for argument in node.args if isinstance(argument, ast.Name))
    lines: set[int] = set()
    for node in nodes:
        if not isinstance(node, ast.FunctionDef):
            continue
        if node.name in wrapped or any(_compiles_for_gpu(decorator, imported) for decorator in node.decorator_list):
            lines.update(range(node.body[0].lineno, (node.end_lineno or 0) + 1))
    return lines


def _imported_names(nodes: list[ast.AST]) -> dict[str, str]:
    """Returns the full name of everything that the file imports, by the name that the file uses for it."""
    imported: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: package + alias.name for alias in node.names}
    return imported


def _compiles_for_gpu(decorator: ast.expr, imported: dict[str, str]) -> bool:
    while isinstance(decorator, ast.Call):
        decorator = decorator.func
    head, dot, rest = ast.unparse(decorator).partition(".")
    return bool(_GPU_DECORATOR.fullmatch(imported.get(head, head) + dot + rest))
