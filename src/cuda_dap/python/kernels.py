"""Finds the lines of a Python file that run on the GPU."""

import ast
import re

_GPU_DECORATOR = re.compile(r"(numba\.cuda|numba_cuda\S*|triton\S*|cupyx)\.(jit|jit\.rawkernel)|cuda\.jit")


def kernel_lines(source: bytes) -> set[int]:
    """The bodies of Numba and Triton kernels and device functions."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    imported: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            imported |= {alias.asname or alias.name: package + alias.name for alias in node.names}

    def compiles_for_gpu(decorator: ast.expr) -> bool:
        while isinstance(decorator, ast.Call):
            decorator = decorator.func
        head, dot, rest = ast.unparse(decorator).partition(".")
        return bool(_GPU_DECORATOR.fullmatch(imported.get(head, head) + dot + rest))

    calls = [node for node in nodes if isinstance(node, ast.Call) and compiles_for_gpu(node)]
    wrapped = {argument.id for call in calls for argument in call.args if isinstance(argument, ast.Name)}
    return {
        line
        for node in nodes
        if isinstance(node, ast.FunctionDef)
        and (node.name in wrapped or any(map(compiles_for_gpu, node.decorator_list)))
        for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)
    }
