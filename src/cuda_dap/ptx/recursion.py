"""Finds the functions that can call themselves.

A check makes a function's frame larger. The driver allows for that, except in a recursion, whose depth it can't know.
"""

import re

from cuda_dap.ptx.syntax import Module


def recursive_functions(module: Module) -> set[str]:
    names = {function.name for function in module.functions if not function.is_kernel}
    pointed_at = _with_address_taken(module) & names
    callees: dict[str, set[str]] = {}
    for function in module.functions:
        calls = [instruction for instruction in function.instructions if instruction.name == "call"]
        callees[function.name] = {operand.text for call in calls for operand in call.operands} & names
        if any(call.scope.find(operand.text) for call in calls for operand in call.operands):
            callees[function.name] |= pointed_at  # It calls a virtual function, or through a pointer.
    return {name for name in names if name in _reachable_from(name, callees)}


def _with_address_taken(module: Module) -> set[str]:
    """Returns the names in tables, such as those of virtual functions, and in moves to a register."""
    in_tables = re.findall(r"[\w$]+", " ".join(re.findall(r"\.[bu]64 [^;=]*=([^;]*);", module.text)))
    moves = (each for function in module.functions for each in function.instructions if each.name == "mov")
    return {*in_tables, *(operand.text for move in moves for operand in move.operands)}


def _reachable_from(start: str, callees: dict[str, set[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = [start]
    while waiting:
        new = callees[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached
