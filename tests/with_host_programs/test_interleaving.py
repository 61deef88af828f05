"""Resumes, pauses and breakpoint edits in any order, without waiting for responses in between."""

import random

import pytest
from support.programs import mark


def at(label):
    return mark("rounds.c", label)


SOURCE = at("round").path
LOGPOINT = {"line": at("inner").line, "logMessage": "call {calls}"}
HARMLESS = [
    {"line": at("never").line},
    {"line": at("twice").line, "logMessage": "twice"},
    {"line": at("return").line, "hitCondition": "1000000"},
    {"line": at("sleep").line, "condition": "value < 0"},
]
REQUESTS = ("continue", "next", "stepIn", "stepOut")


@pytest.fixture
def rounds(build):
    return build("rounds.c")


@pytest.fixture
def stopped(client, rounds):
    """In `main`, before a call that passes a logpoint three times."""
    client.launch(at("round"), program=rounds).stopped()
    client.set_breakpoints(SOURCE, LOGPOINT)
    return client


def send(client, command):
    if command in REQUESTS:
        return client.send(command, threadId=client.thread)
    return client.send("evaluate", expression=command, context="repl", frameId=client.frame["id"])


def send_breakpoints(client, points):
    return client.send("setBreakpoints", source={"path": SOURCE}, breakpoints=points)


def logged_calls(client):
    return [int(line.split()[1]) for line in client.output("console").splitlines() if line.startswith("call ")]


@pytest.mark.parametrize("command", ["continue", "next", "cont", "n", "advance 70"])
def test_a_pause_right_behind_a_resume_is_not_lost(client, build, command):
    client.launch(program=build("host.cpp"), args=["spin"], stopAtEntry=True).stopped()
    if "cont" not in command:
        client.console("advance 69")  # This line calls a function that takes half a minute.
        client.stopped()
    for _ in range(5 if "cont" in command else 1):
        send(client, command)
        client.send("pause", threadId=client.thread)
        assert client.stopped(timeout=5)["reason"] == "pause"


@pytest.mark.parametrize(
    ("command", "label", "calls"),
    [
        ("n", "second round", 3),
        ("-exec-next", "second round", 3),
        ("next 1 + 1", "check", 6),
        ("until", "second round", 3),
        (f"advance {at('check').line}", "check", 6),
        ("until +2", "check", 6),
        ("advance twice", "twice", 2),
        (f"advance {at('inner').line}", "inner", 1),
    ],
)
def test_a_console_step_goes_on_past_a_logpoint(stopped, command, label, calls):
    stopped.console(command)
    assert (stopped.stopped()["reason"], stopped.line) == ("step", at(label).line)
    assert logged_calls(stopped) == list(range(calls))
    assert len(stopped.events("continued")) == 1


def test_until_leaves_a_loop_that_holds_a_logpoint(stopped):
    for command in (f"advance {at('in loop').line}", "next", "until"):
        stopped.console(command)
        stopped.stopped()
    assert (stopped.line, stopped.value("calls")) == (at("return").line, "3")


def test_finish_leaves_the_selected_frame_while_breakpoints_are_edited(stopped):
    stopped.console("advance inner")
    stopped.stopped()
    stopped.frame = stopped.stack()[1]
    finishing = send(stopped, "finish")
    stopped.result(finishing)
    stopped.set_breakpoints(SOURCE, LOGPOINT, HARMLESS[0])
    assert (stopped.stopped()["reason"], stopped.frame["name"]) == ("step", "main")
    assert stopped.values("Locals")["(return value)"] == "7"


def test_stepping_out_of_code_without_symbols_is_a_step(stopped):
    stopped.request("setFunctionBreakpoints", breakpoints=[{"name": "usleep"}])
    stopped.resume()
    assert (stopped.resume("stepOut")["reason"], stopped.frame["name"]) == ("step", "outer")


def test_a_script_that_steps_stops_where_it_was_cut_short(stopped):
    stopped.console("define twostep\nnext\nend")
    stopped.console("twostep")
    stop = stopped.stopped()
    assert (stop["reason"], stopped.line) == ("pause", at("inner").line)
    assert "can't be carried on" in stop["text"]


def test_a_script_that_only_continues_runs_on(stopped):
    stopped.set_breakpoints(SOURCE, LOGPOINT, at("check").line)
    stopped.console("define onward\ncontinue\nend")
    stopped.console("onward")
    assert (stopped.stopped()["reason"], stopped.line) == ("breakpoint", at("check").line)


class Comparison:
    """Gives the same commands to two debuggers. Only `disturbed` has logpoints, breakpoint edits and pauses."""

    def __init__(self, disturbed, calm, choices):
        self.disturbed, self.calm, self.choices = disturbed, calm, choices
        self.stops = 1

    def where(self, client):
        return client.frame["name"], client.line, client.value("calls")

    def steps(self):
        function = self.calm.frame["name"]
        steps = ["next", "n", "next 2"]
        if self.calm.line != at("sleep").line:  # The C library may have lines too.
            steps += ["stepIn", "s"]
        if function != "main":
            steps += ["stepOut", "finish", "until"]
        return [*steps, "advance twice", f"advance {at('check').line}"]

    def edit_breakpoints(self, *also):
        harmless = self.choices.sample(HARMLESS, self.choices.randint(0, len(HARMLESS)))
        return send_breakpoints(self.disturbed, [LOGPOINT, *harmless, *also])

    def disturb(self, command, pause=False, keep=()):
        """Sends the command with edits and perhaps a pause right behind it, and returns the stop."""
        sent = [send(self.disturbed, command)]
        disturbances = ["edit"] * self.choices.randint(0, 3) + ["pause"] * pause
        self.choices.shuffle(disturbances)
        for kind in disturbances:
            sent.append(self.edit_breakpoints(*keep) if kind == "edit" else self.disturbed.send("pause", threadId=1))
        for seq in sent:
            self.disturbed.result(seq)
        self.stops += 1
        return self.disturbed.stopped()

    def step(self):
        command = self.choices.choice(self.steps())
        before = self.where(self.calm)
        self.calm.result(send(self.calm, command))
        self.calm.stopped()
        stop = self.disturb(command)
        assert (stop["reason"], self.where(self.disturbed)) == ("step", self.where(self.calm)), (command, before)

    def pause(self):
        command = self.choices.choice(["continue", "c", "next", "n"])
        reason = self.disturb(command, pause=True)["reason"]
        assert reason == "pause" or (reason == "step" and command.startswith("n"))
        self.meet()

    def meet(self):
        """Continues both to the same later round."""
        later = int(self.disturbed.value("round_number")) + 2
        anchor = {"line": at("round").line, "condition": f"round_number == {later}"}
        self.disturbed.result(self.edit_breakpoints(anchor))
        assert self.disturb(self.choices.choice(["continue", "c"]), keep=[anchor])["reason"] == "breakpoint"
        self.disturbed.result(self.edit_breakpoints())
        self.calm.set_breakpoints(SOURCE, anchor)
        self.calm.resume()
        self.calm.set_breakpoints(SOURCE)
        assert self.where(self.disturbed) == self.where(self.calm)


@pytest.mark.parametrize("seed", range(3))
def test_logpoints_edits_and_pauses_change_no_step(stopped, connect, gdb, rounds, seed):
    calm = connect(gdb).launch(at("round"), program=rounds)
    calm.stopped()
    calm.set_breakpoints(SOURCE)
    both = Comparison(stopped, calm, random.Random(seed))
    for _ in range(80):
        (action,) = both.choices.choices([both.step, both.pause, both.meet], weights=[8, 1, 1])
        action()
    both.meet()
    assert len(stopped.events("stopped")) == both.stops
    assert logged_calls(stopped) == list(range(int(stopped.value("calls"))))
