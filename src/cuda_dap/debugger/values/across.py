"""Reads the same expressions in many GPU threads, in bulk."""

from collections import defaultdict
from collections.abc import Sequence

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Cause, Missing, Reading, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lanes, misplaced_variables
from cuda_dap.debugger.values import evaluation, small_floats, tensors
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.tensors import IndexOutside
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError


async def read_across(
    snapshot: Snapshot, places: Sequence[Place], expression: Expression, radix: int = 10
) -> list[Reading]:
    """Returns a user's expression in each place. Raises if it can be evaluated in none."""
    by_place: dict[Place, Reply] = {}
    groups = await _by_true_registers(snapshot, places, expression)
    while groups:
        alike = groups.pop()
        try:
            source = await _as_source(snapshot, alike[0], expression)
        except CudaDapError as error:
            if len(alike) == len(places) and not isinstance(error, IndexOutside):
                raise
            by_place[alike[0]] = Reply.refusal(str(error))
            groups += [alike[1:]] if alike[1:] else []
            continue
        if source.has_effects:
            if await tensors.elements_of(snapshot, alike[0], source):
                raise CudaDapError(f"Across threads, `{expression}` needs an index for each axis.")
            raise CudaDapError(f"`{expression}` assigns or calls; across threads only reading is possible.")
        if source.contains(Kind.THREADS_NUMBER) and alike[1:]:
            groups.append(alike[1:])
            alike = alike[:1]
        answers = await _evaluate_in_each(snapshot, alike, [source], radix)
        by_place |= {place: reply for place, (reply,) in zip(alike, answers, strict=True)}
    replies = [by_place[place] for place in places]
    if not any(reply.ok for reply in replies):
        raise Unreadable(reading.from_error(replies[0].error, snapshot.debuggee.dump))
    return [_reading(snapshot, reply) for reply in replies]


async def _as_source(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    return await small_floats.as_number(snapshot, place, await evaluation.resolve(snapshot, place, expression))


async def _by_true_registers(snapshot: Snapshot, places: Sequence[Place], expression: Expression) -> list[list[Place]]:
    """Sorts the places by where the expression's variables really are, which can differ between two instructions."""
    names, alike = sorted(expression.names()), defaultdict(list)
    for place in places:
        misplaced = await misplaced_variables.find(snapshot, place)
        alike[tuple(misplaced.get(name, name) for name in names)].append(place)
    return list(alike.values())


async def read_each(snapshot: Snapshot, places: Sequence[Place], expressions: list[Expression]) -> list[list[Reading]]:
    """Returns for each place the values of some expressions. The places must all be at one instruction."""
    try:
        sources = [await _as_source(snapshot, places[0], expression) for expression in expressions]
        is_for_first_alone = any(source.contains(Kind.THREADS_NUMBER) for source in sources)
    except IndexOutside as error:
        if len(places) == 1:
            return [[Missing(Cause.OTHER, str(error))] * len(expressions)]
        is_for_first_alone = True
    if is_for_first_alone and len(places) > 1:
        return [(await read_each(snapshot, [place], expressions))[0] for place in places]
    answers = await _evaluate_in_each(snapshot, places, sources, 10)
    return [[_reading(snapshot, reply) for reply in replies] for replies in answers]


async def _evaluate_in_each(
    snapshot: Snapshot, places: Sequence[Place], sources: list[Expression], radix: int
) -> list[list[Reply]]:
    commands = lanes.in_radix(radix, *(evaluate(source.text) for source in sources))
    answers = []
    for outcome in await snapshot.sweep([(place, commands) for place in places]):
        if isinstance(outcome, Unreachable):
            answers.append([Reply.refusal(str(outcome))] * len(sources))
        else:
            answers.append(lanes.without_radix(radix, outcome))
    return answers


def _reading(snapshot: Snapshot, reply: Reply) -> Reading:
    if reply.ok:
        return lanes.device_reading(snapshot, reply.value)
    return reading.from_error(reply.error, snapshot.debuggee.dump)
