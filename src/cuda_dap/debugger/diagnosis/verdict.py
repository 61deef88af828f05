"""Says who waits for whom in a kernel that stands still."""

from cuda_dap.debugger.diagnosis.groups import Group, same_in_each_block
from cuda_dap.debugger.diagnosis.waits import AwaitedMbarrier, WaitKind
from cuda_dap.system.plurals import counted

_NAMED_POSITIONS = 4


def group_to_show(groups: list[Group]) -> Group | None:
    """Returns the group that others wait for, or else the smallest that waits."""
    return next(iter(_awaited_in_blocks(groups) or [group for group in groups if group.wait]), None)


def headline(groups: list[Group]) -> str | None:
    """Returns a short sentence on the threads that keep their blocks at a barrier, or on all if none waits."""
    if late := _awaited_in_blocks(groups):
        who = same_in_each_block(late) or _count(late)
        is_one = who.startswith(("thread ", "1 thread"))
        return f"{who[0].upper()}{who[1:]} {'is' if is_one else 'are'} still at {_positions(late)}, while others wait."
    if groups and not any(group.wait for group in groups):
        return f"No thread waits at a barrier: {_count(groups)} at {_positions(groups)}."
    return None


def verdict(groups: list[Group]) -> str | None:
    """Returns a line for each kind of wait, or None if no thread waits."""
    lines = [_on_block_barriers(groups)]
    for group in groups:
        if group.waits_at(WaitKind.MBARRIER):
            lines.append(_on_mbarriers(group))
        elif group.waits_at(WaitKind.CLUSTER) or group.waits_at(WaitKind.GRID):
            lines.append(_on_wider_barrier(group, groups))
        elif group.wait and group.waits_at(WaitKind.WARP):
            operation = f" in {group.wait.operation}" if group.wait.operation else ""
            lines.append(f"{_wait([group])}{operation} at {group.position} for lanes of their warp that are elsewhere.")
    return "\n".join(filter(None, lines)) or None


def _awaited_in_blocks(groups: list[Group]) -> list[Group]:
    """Returns the parts of the groups that other threads of their blocks wait for at a barrier."""
    waiting: dict[int, set[int]] = {}  # The blocks in which threads wait, by their kernel.
    for group in groups:
        if group.waits_at(WaitKind.BLOCK):
            waiting.setdefault(group.kernel.id, set()).update(group.blocks)
    others = [group for group in groups if group.kernel.id in waiting and not group.waits_at(WaitKind.BLOCK)]
    parts = [group.in_blocks(waiting[group.kernel.id]) for group in others]
    return [part for part in parts if part.runs]


def _on_block_barriers(groups: list[Group]) -> str | None:
    waiting, late = [group for group in groups if group.waits_at(WaitKind.BLOCK)], _awaited_in_blocks(groups)
    if not late:
        return _on_deadlock(waiting)
    waiting = [group for group in waiting if any(map(group.shares_a_block_with, late))]
    if any(group.wait and group.wait.count for group in waiting):  # Such a barrier is for only a part of the block.
        return f"{_at_each_barrier(waiting)} The rest of their blocks, {_count(late)}, is at {_positions(late)}."
    late_threads = _count(late)
    late_blocks = {(group.kernel.id, block) for group in late for block in group.blocks}
    if 1 < len(late_blocks) == sum(group.count for group in late):
        late_threads += ", one per block,"
    noun = "barriers" if len({group.position for group in waiting}) > 1 else "barrier"
    text = f"{_wait(waiting)} at the {noun} at {_positions(waiting)} for {late_threads} still at {_positions(late)}"
    members = same_in_each_block(late)
    return f"{text}: {members}." if members else f"{text}."


def _on_deadlock(waiting: list[Group]) -> str | None:
    """Explains blocks in which every thread is at a barrier. Those at one barrier of the whole block will pass it."""
    if len({group.wait for group in waiting}) < 2 and not any(group.wait and group.wait.count for group in waiting):
        return None
    return f"{_at_each_barrier(waiting)} If they stay there, it is a deadlock: no other thread is left to arrive."


def _at_each_barrier(waiting: list[Group]) -> str:
    sentences = []
    for group in waiting[:_NAMED_POSITIONS]:
        assert group.wait
        name = "a barrier" if group.wait.barrier is None else f"barrier {group.wait.barrier}"
        needs = f", which needs {counted(group.wait.count, 'thread')} of each block" if group.wait.count else ""
        sentences.append(f"{_wait([group])} at {name} at {group.position}{needs}.")
    return " ".join(sentences)


def _on_mbarriers(group: Group) -> str:
    start = f"{_wait([group])} at {group.position}"
    if not group.mbarriers:
        return f"{start} on an mbarrier, whose address can't be read at this instruction."
    block = f", in block {group.first.block}" if len(group.blocks) > 1 else ""
    return f"{start}{block} on {'; and on '.join(map(_mbarrier, group.mbarriers))}."


def _mbarrier(awaited: AwaitedMbarrier) -> str:
    name = f" {awaited.name}" if awaited.name else ""
    return f"the mbarrier{name} at shared address {awaited.address:#x}: {awaited.state or 'its state is not known'}"


def _on_wider_barrier(group: Group, groups: list[Group]) -> str:
    assert group.wait
    text = f"{_wait([group])} {group.wait.kind.value} at {group.position}"
    others = [other for other in groups if other.kernel == group.kernel and other is not group]
    if others:
        return f"{text}, with the rest of the kernel, {_count(others)}, at {_positions(others)}."
    is_whole_grid = group.kernel.is_grid_known and len(group.blocks) == group.kernel.grid.volume
    if group.waits_at(WaitKind.CLUSTER) or is_whole_grid:
        return f"{text}."
    blocks = counted(len(group.blocks), "block")
    return f"{text}, in {blocks}. If they stay there, a block that they wait for has exited, since no other is running."


def _count(groups: list[Group]) -> str:
    return counted(sum(group.count for group in groups), "thread")


def _wait(groups: list[Group]) -> str:
    """Returns "1 thread waits" or "32 threads wait"."""
    return f"{_count(groups)} {'waits' if sum(group.count for group in groups) == 1 else 'wait'}"


def _positions(groups: list[Group]) -> str:
    positions = list(dict.fromkeys(group.position for group in groups))
    text = ", ".join(positions[:_NAMED_POSITIONS])
    return f"{text} and elsewhere" if len(positions) > _NAMED_POSITIONS else text
