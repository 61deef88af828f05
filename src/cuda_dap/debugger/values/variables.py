"""The way in to typed values: a frame's locals, the value of an expression, and assignment."""

from collections import Counter

from cuda_dap.debugger.core.reading import Cause, Missing, Unreadable, unreadable_address
from cuda_dap.debugger.state import frames, lanes, last_page, lost_variables, misplaced_variables
from cuda_dap.debugger.values import (
    arrays,
    contents,
    effects,
    evaluation,
    library_objects,
    rewrites,
    syntax,
    tensor_rows,
    tensors,
    type_names,
)
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item, Row
from cuda_dap.debugger.values.model import Scalar, Variable
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import CudaDapError

# We show these words, so users type them. To cuda-gdb, `nan` is a function of libm's, and `inf` is nothing.
_SPECIAL_FLOATS = {"nan": "0.0/0.0", "inf": "1.0/0.0", "-inf": "-1.0/0.0"}
_NO_DATA_CALL = "A vector or a smart pointer needs no `.data()` or `.get()`."


async def read_locals(frame: FrameQueries) -> list[Variable]:
    """Returns the arguments, and then the other locals with those of inner blocks first."""
    rows = await lanes.with_true_values(frame.snapshot, frame.place, await _list_locals(frame), frame.radix)
    misplaced = await misplaced_variables.find(frame.snapshot, frame.place)
    lost = await lost_variables.lost_variables(frame.snapshot, frame.place)
    variables: dict[int, Variable] = {}
    readable: dict[int, Item] = {}
    seen: Counter[str] = Counter()
    for index, row in enumerate(rows):
        name, type_name = row["name"], row.get("type", "")
        path = None if seen[name] else syntax.name(name)  # No expression can name a variable that another hides.
        source = syntax.literal(true_value) if path and (true_value := misplaced.get(name)) else path
        item = Item(name, type_name, row.get("value"), path, source)
        if name in lost:
            variables[index] = Variable(item, Missing(Cause.OTHER, lost[name]), hidden_by=seen[name])
        elif seen[name]:
            value = item.value or await _whole_local(frame, index)
            variables[index] = Variable(item, Scalar(frame.reading(value)), hidden_by=seen[name])
        else:
            readable[index] = item
        seen[name] += 1
    read = await contents.read(frame, await frame.with_objects(list(readable.values())))
    variables.update(zip(readable, read, strict=True))
    arguments_first = sorted(range(len(rows)), key=lambda index: "arg" not in rows[index])
    return [variables[index] for index in arguments_first]


async def evaluate(frame: FrameQueries, expression: Expression, name: str, may_run: bool = True) -> Variable:
    """Returns the value, or raises. Unless it `may_run`, an expression that needs a call is refused."""
    try:
        if part := await _part_of_tensor(frame, expression, name):
            return part
        if may_run:
            source = await evaluation.run_once(frame.snapshot, frame.place, expression)
        else:
            source = await frame.resolve(expression)
            if source.has_effects:
                raise CudaDapError(
                    f"`{expression}` assigns or calls, and here only reading is possible. {_NO_DATA_CALL}"
                )
            if await effects.has_hidden_call(frame.snapshot, frame.place, source):
                raise Unreadable(Missing(Cause.CALLS_SWITCHED_OFF, f"`{expression}` needs a call."))
        if long_array := await arrays.read_long_array(frame, name, expression, source):
            return long_array
        item = await frame.create(name, expression, source)
    except MiError as error:
        raise Unreadable(await _why_missing(frame, str(error))) from None
    return (await contents.read(frame, [item]))[0]


async def _why_missing(frame: FrameQueries, error: str) -> Missing:
    address = unreadable_address(error)
    if address and frame.snapshot.debuggee.uses_cuda and await last_page.may_hold(frame.snapshot, address):
        return Missing(Cause.OTHER, f"Cannot read {address:#x}. {last_page.WHY}")
    return frame.missing(error)


async def would_run_code(frame: FrameQueries, expression: Expression) -> bool:
    """Whether its syntax shows an effect. `md(i, j)` and `$matrix(...)` only look like calls."""
    if not expression.has_effects:
        return False
    source = await rewrites.rewrite(frame.snapshot, frame.place, expression)
    return source.has_effects and not await tensors.elements_of(frame.snapshot, frame.place, source)


async def _part_of_tensor(frame: FrameQueries, expression: Expression, name: str) -> Variable | None:
    """Reads a row of a tensor or a `$matrix`, for which cuda-gdb has no expression."""
    if expression.ungrouped.kind not in (Kind.SUBSCRIPT, Kind.CALL):
        return None
    source = await rewrites.rewrite(frame.snapshot, frame.place, expression)
    elements = await tensors.elements_of(frame.snapshot, frame.place, source)
    if not elements or await library_objects.of(frame.snapshot, frame.place, source):
        return None
    return Variable(Item(name, "", None, expression, None), await tensor_rows.read(frame, elements, expression))


async def assign(frame: FrameQueries, target: Expression, value: str, name: str) -> None:
    frame.snapshot.debuggee.require_writable()
    if await would_run_code(frame, target):
        raise CudaDapError(f"`{target}` has effects of its own, so it can't be set. Assign to it in the console.")
    word = value.strip()
    if word in _SPECIAL_FLOATS and not await _is_numeric_variable(frame, word.lstrip("-")):
        if not type_names.is_floating_point(await frame.definition_of(target)):
            raise CudaDapError(f"Cannot set {name}: only a floating-point value can be {word}.")
        value = _SPECIAL_FLOATS[word]
    try:
        await evaluation.run_once(frame.snapshot, frame.place, syntax.assignment(target, parse(value)))
    except MiError as error:
        raise Unreadable(frame.missing(error)) from None


async def _list_locals(frame: FrameQueries) -> list[Row]:
    if frame.radix == 10:
        return await frames.variables(frame.snapshot, frame.place)
    return (await frame.ask("-stack-list-variables --simple-values"))[0].records()


async def _whole_local(frame: FrameQueries, index: int) -> str:
    """Returns an aggregate local as cuda-gdb prints it. This is the only way to one that is hidden."""
    return (await frame.ask("-stack-list-variables --all-values"))[0].records()[index]["value"]


async def _is_numeric_variable(frame: FrameQueries, name: str) -> bool:
    return bool(await type_names.type_of(frame.snapshot, frame.place, f"{name} * 1.0"))
