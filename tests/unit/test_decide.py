"""What follows a halt, for each intent. The records have the shapes that cuda-gdb gives them."""

import pytest

from cuda_dap.debugger.control.decide import ExaminedHalt, Resume, Show, decide
from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.control.intents import Connect, ConsoleCommand, Continue, Untracked
from cuda_dap.debugger.control.stepping import FramePosition, Kind, Position, StepRequest, first_move
from cuda_dap.debugger.coords import Dim3, GpuThread, HostThread, Place
from cuda_dap.debugger.stop import Stop, StopReason

HOST = HostThread(1)
MINE, OTHER = (GpuThread(0, Dim3(block), Dim3(5)) for block in (0, 1))
LOGPOINT = {"reason": "breakpoint-hit", "bkptno": "2"}
INTERRUPT = {"reason": "signal-received", "signal-name": "SIGINT"}
STEPPED = {"reason": "end-stepping-range"}
FINISHED = {"reason": "function-finished", "gdb-result-var": "$1"}


def stack(*frames, **options):
    """Each frame is a function and a line, the innermost first."""
    positions = [FramePosition(name, line and ("a.cu", str(line)), hex(16 * (line or 0))) for name, line in frames]
    return Position(len(frames), tuple(positions), **options)


def step(kind, start, thread=HOST, **options):
    return first_move(StepRequest(kind, thread, **options), start).step


def outcome(record, intent, thread=HOST, pause=False, ours=True, **found):
    decision = decide(ExaminedHalt(None, Halt(thread, record), is_ours=ours, **found), intent, pause)
    if isinstance(decision, Resume):
        return decision.command, decision.place
    return decision.stop.reason, decision.stop.thread


@pytest.mark.parametrize("intent", [Continue(), ConsoleCommand("signal 0", Place(HOST))])
def test_our_own_halts_pass_unseen_unless_the_user_has_paused(intent):
    for record in (LOGPOINT, INTERRUPT):
        assert outcome(record, intent) == ("-exec-continue", Place(HOST))
        assert outcome(record, intent, pause=True) == (StopReason.PAUSE, HOST)
    assert outcome(INTERRUPT, intent, ours=False) == (StopReason.PAUSE, HOST)


def test_connecting_runs_on_and_a_script_does_not():
    assert outcome({}, Connect(), ours=False) == ("-exec-continue", Place(HOST))
    assert outcome({}, Continue(), ours=False) == (StopReason.PAUSE, HOST)
    assert outcome(LOGPOINT, Untracked()) == (StopReason.PAUSE, HOST)


def test_a_cause_ends_a_step_and_wins_over_a_pause():
    hit = Stop(None, OTHER, StopReason.BREAKPOINT)
    examined = ExaminedHalt(None, Halt(OTHER, LOGPOINT), hit, is_ours=True)
    assert decide(examined, step(Kind.OVER, stack(("k", 5)), MINE), pause_requested=True) == Show(hit)


IN_F = stack(("f", 10), ("main", 20))
ENDED = StopReason.STEP, HOST


@pytest.mark.parametrize(
    ("kind", "now", "expected"),
    [
        (Kind.OVER, IN_F, ("-exec-next", Place(HOST))),
        (Kind.OVER, stack(("f", 11), ("main", 20)), ENDED),
        (Kind.OVER, stack(("h", 2), ("g", 5), ("f", 10), ("main", 20)), ("-exec-finish", Place(HOST, 1))),
        (Kind.OVER, stack(("main", 20)), ("-exec-next", Place(HOST))),
        (Kind.OVER, stack(("main", 21)), ENDED),
        (Kind.OVER, stack(("g", 5), ("main", 20)), ("-exec-finish", Place(HOST))),
        (Kind.INTO, stack(("g", 5), ("f", 10), ("main", 20)), ENDED),
        (Kind.INTO, stack(("g", 4), ("f", 10), ("main", 20), in_prologue=True), ("-exec-step", Place(HOST))),
        (Kind.INTO, stack(("puts", None), ("f", 10), ("main", 20)), ("-exec-finish", Place(HOST))),
        (Kind.OUT, stack(("g", 5), ("f", 10), ("main", 20)), ("-exec-finish", Place(HOST, 1))),
        (Kind.OUT, stack(("main", 20)), ENDED),
        (Kind.UNTIL_LATER_LINE, stack(("f", 9), ("main", 20)), ("-exec-until", Place(HOST))),
        (Kind.UNTIL_LATER_LINE, stack(("f", 12), ("main", 20)), ENDED),
    ],
)
def test_a_step_is_carried_on_from_where_its_thread_stands(kind, now, expected):
    assert outcome(INTERRUPT, step(kind, IN_F), position=now) == expected
    paused = outcome(INTERRUPT, step(kind, IN_F), position=now, pause=True)
    assert paused == (ENDED if expected == ENDED else (StopReason.PAUSE, HOST))


def test_the_end_of_a_detour_is_not_the_end_of_the_step():
    examined = ExaminedHalt(None, Halt(HOST, LOGPOINT), is_ours=True, position=stack(("g", 5), ("f", 10), ("main", 20)))
    detour = decide(examined, step(Kind.OVER, IN_F), pause_requested=False).intent
    assert outcome(FINISHED, detour, ours=False, position=IN_F) == ("-exec-next", Place(HOST))


def test_a_count_takes_further_steps():
    later = stack(("f", 11), ("main", 20))
    assert outcome(STEPPED, step(Kind.OVER, IN_F, count=2), position=later) == ("-exec-next", Place(HOST))


def test_a_gpu_step_out_waits_for_the_users_own_thread():
    inside, returned = stack(("weigh", 18), ("tour", 30)), stack(("tour", 30))
    out = step(Kind.OUT, inside, MINE)
    assert outcome(FINISHED, out, OTHER, ours=False, position=inside) == ("-exec-finish", Place(MINE))
    assert outcome(FINISHED, out, OTHER, ours=False, position=inside, pause=True) == (StopReason.PAUSE, OTHER)
    stop = decide(ExaminedHalt(None, Halt(OTHER, FINISHED), position=returned), out, pause_requested=False).stop
    assert (stop.thread, stop.returned) == (MINE, None)  # The record's value is the other thread's.


def test_a_step_whose_warp_has_exited_says_so():
    stop = decide(ExaminedHalt(None, Halt(OTHER, STEPPED)), step(Kind.OVER, stack(("k", 5)), MINE), False).stop
    assert (stop.thread, stop.text) == (OTHER, f"The step ended in {OTHER}, because {MINE} has exited the kernel.")


def test_a_kernel_without_lines_is_stepped_by_instruction():
    assert first_move(StepRequest(Kind.OVER, MINE), stack(("k", None))).command == "-exec-next-instruction"
