"""Finds the functions that can call themselves.

A check makes a function's frame larger. The driver allows for that, except in a recursion, whose depth it can't know.
"""

from cuda_dap.ptx.syntax import Module


def recursive_functions(module: Module) -> set[str]:
    names = {function.name for function in module.functions}
    callees = {
        function.name: {
            operand.text for each in function.instructions if each.name == "call" for operand in each.operands
        }
        & names
        for function in module.functions
    }
    return {name for name in names if name in _reachable_from(name, callees)}


def _reachable_from(start: str, callees: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = callees[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached
