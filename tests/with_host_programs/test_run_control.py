"""Running, stepping and changing a host program under real cuda-gdb."""

import struct
import subprocess
import time
from pathlib import Path

import pytest
from support.client import eventually, is_alive
from support.programs import mark

LOOP, SQUARE, PRINT, WORK = (mark("host.cpp", label) for label in ("loop", "square", "print", "work"))


@pytest.fixture
def host(build):
    return build("host.cpp")


def test_breakpoint_steps_and_exit_code(client, host):
    assert client.launch(LOOP, program=host).stopped()["hitBreakpointIds"] == [1]
    assert list(client.scopes()) == ["Locals", "Registers"]
    client.resume()
    client.resume()
    client.set_breakpoints(LOOP.path)
    assert client.resume("stepIn")["reason"] == "step"
    assert [(frame["name"], frame["line"]) for frame in client.stack()][:2] == [
        ("square", SQUARE.line),
        ("tour", LOOP.line),
    ]
    assert client.values("Locals", frame=client.stack()[1])["i"] == "2"
    client.resume("stepOut")
    assert client.values("Locals")["(return value)"] == "4"
    before = client.frame
    client.resume("next", granularity="instruction")
    assert (
        0 < int(client.frame["instructionPointerReference"], 16) - int(before["instructionPointerReference"], 16) < 16
    )
    assert "not one of this stop" in client.refusal("scopes", frameId=before["id"])
    assert client.finish() == 10
    assert client.output("stdout") == "total=285\n"
    assert not client.events("continued")


def test_the_response_comes_before_the_stop(client, host):
    client.launch(program=host, stopAtEntry=True)
    assert (client.stopped()["reason"], client.frame["name"]) == ("entry", "main")
    for _ in range(5):
        seq = client.send("next", threadId=client.thread)
        stop = client.stopped()
        assert client.response(seq)["seq"] < next(m["seq"] for m in client.messages if m.get("body") is stop)


def test_changing_a_variable_changes_the_result(client, host):
    client.launch(PRINT, program=host).stopped()
    assert client.assign(client.scopes()["Locals"], "total", "6 * 7") == "42"
    assert client.assign(client.node("Locals", "box"), "width", "0.5") == "0.5"
    assert (
        client.request("setExpression", expression="numbers[1]", value="9", frameId=client.frame["id"])["value"] == "9"
    )
    assert client.values("Locals")["numbers"] == "size 5 {3, 9, 4, 1, 5}"
    assert "No symbol" in client.refusal("setExpression", expression="total", value="oops", frameId=client.frame["id"])
    assert client.finish() == 11
    assert client.output("stdout") == "total=42\n"


def test_host_values(client, host):
    client.launch(PRINT, program=host).stopped()
    values = client.values("Locals")
    assert (values["greeting"], values["alias"]) == ('"hello"', "285")
    assert client.values("Locals", "numbers")["[2]"] == client.value("numbers[2]", "hover") == "4"
    assert client.values("Locals", "pointer").keys() == {"Shape", "width", "label"}
    assert client.values("Locals", "box", "Shape") == {"sides": "4"}
    assert client.value(client.node("Locals", "box", "Shape", "sides")["evaluateName"]) == "4"
    assert client.value("first,3") == "{3, 1, 4}"
    node = client.watch("squares")
    for name in ("[90000..99999]", "[99900..99999]"):
        node = client.children(node)[name]
    assert client.values(node)["[99999]"] == "99999"
    names = client.node("Locals", "names")
    assert len(names["type"]) <= 60
    assert "std::less<int>" in client.values(names)["(type)"]
    reference = client.watch("first")["memoryReference"]
    client.write(reference, struct.pack("i", 77), offset=4)
    assert struct.unpack("2i", client.read(reference, 8)) == (3, 77)
    assert client.request("readMemory", memoryReference="0x10", count=4)["unreadableBytes"] == 4
    assert "rip" in client.values("Registers", "General")


def test_hover_has_no_side_effects_and_a_watch_has_them_once(client, host):
    client.launch(PRINT, program=host).stopped()
    for text in ("total = 1", "total++", "square(2)", "--total", "total += 2", "(total >>= 1)", "names[7]"):
        client.refusal("evaluate", expression=text, context="hover", frameId=client.frame["id"])
    assert client.value("total == 285 && calls == 10 && sizeof(total) == 4", "hover") == "true"
    assert client.value("calls++") == "10"
    assert client.value("calls") == "11"


def test_host_disassembly_and_instruction_breakpoints(client, host):
    client.launch(SQUARE, program=host).stopped()
    pc = client.frame["instructionPointerReference"]
    listing = client.request("disassemble", memoryReference=pc, instructionOffset=-50, instructionCount=53)[
        "instructions"
    ]
    assert (len(listing), listing[50]["address"], listing[50]["line"]) == (53, pc, SQUARE.line)
    addresses = [int(instruction["address"], 16) for instruction in listing]
    assert addresses == sorted(set(addresses))
    target = {"instructionReference": pc, "offset": addresses[52] - addresses[50]}
    assert client.request("setInstructionBreakpoints", breakpoints=[target])["breakpoints"][0]["verified"]
    assert client.resume()["reason"] == "instruction breakpoint"
    assert client.frame["instructionPointerReference"] == listing[52]["address"]
    assert any(module["name"].startswith("libc") for module in client.request("modules")["modules"])


@pytest.mark.parametrize("mode", ["spin", "guarded"])
def test_pause_and_breakpoints_while_running(client, host, mode):
    client.launch(program=host, args=[mode]).wait_for_output("spinning")
    (thread,) = client.threads()
    assert "running" in client.refusal("stackTrace", threadId=thread)
    assert client.set_breakpoints(WORK.path, PRINT.line)[0]["verified"]
    assert not client.events("stopped")
    client.request("pause", threadId=thread)
    assert client.stopped()["reason"] == "pause"
    client.request("continue", threadId=thread)
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "usleep"}])
    assert client.stopped()["reason"] == "function breakpoint"


def test_each_host_thread_has_its_own_stack_and_steps(client, host):
    client.launch((WORK, {"condition": "id == 2 && round == 3"}), program=host, args="threads").stopped()
    client.set_breakpoints(WORK.path)
    workers = {}
    for thread in client.threads():
        for frame in client.stack(thread):
            if frame["name"] == "work":
                workers[client.value("id", frame=frame)] = thread
    assert workers.keys() == {"1", "2"}
    for worker in "12":
        assert client.focus(f"thread {workers[worker]}")["threadId"] == workers[worker]
    assert client.resume("stepOut", threadId=workers["1"])["threadId"] == workers["1"]


def test_console_commands_keep_the_client_in_step(client, host):
    client.launch(program=host, stopAtEntry=True).stopped()
    client.console("break square")
    created = client.wait(
        lambda: next((e["breakpoint"] for e in client.events("breakpoint") if e["reason"] == "new"), None), "new"
    )
    assert (created["source"]["path"], created["line"]) == (SQUARE.path, SQUARE.line)
    client.console("continue")
    assert client.stopped()["hitBreakpointIds"] == [created["id"]]
    assert len(client.events("continued")) == 1
    client.console("delete")
    assert client.events("breakpoint")[-1]["reason"] == "removed"
    assert client.console("shell cat; printf done") == "done"
    assert client.console("define twice\noutput 2 * $arg0\nend") == ""
    assert client.console("twice 21") == "42"
    client.console("if 1")
    client.console("finish")
    client.stopped()
    assert client.frame["name"] == "tour"
    client.console("kill")
    client.event("terminated")


def test_restart_keeps_breakpoints_and_takes_new_arguments(client, host):
    client.launch((LOOP, {"hitCondition": "3"}), WORK, program=host).stopped()
    first = client.pid
    client.request("restart")
    client.stopped()
    assert (client.value("i"), is_alive(first)) == ("2", False)
    assert "does not exist" in client.refusal("restart", arguments={"program": "/absent"})
    client.request("restart", arguments={"program": host, "args": ["spin"]})
    client.stopped()
    assert client.line == WORK.line
    assert not client.events("terminated")


def test_a_crash_is_an_exception_and_then_an_exit_code(client, host):
    stop = client.launch(program=host, args=["crash"]).stopped()
    assert (stop["reason"], stop["description"], client.line) == (
        "exception",
        "SIGSEGV",
        mark("host.cpp", "crash").line,
    )
    assert client.finish() == 139


@pytest.mark.parametrize("ending", ["terminate", "disconnect"])
def test_ending_frees_the_program(client, host, ending):
    client.launch(program=host, args=["spin"]).wait_for_output("spinning")
    client.request(ending)
    client.event("terminated")
    assert not is_alive(client.pid)


def test_attach_and_detach(client, host):
    with subprocess.Popen([host, "spin"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            client.launch(WORK, request="attach", processId=f"{process.pid}:host")
            assert client.stopped()["reason"] == "pause"
            assert client.resume()["reason"] == "breakpoint"
            assert client.breakpoint(1)["verified"]
            client.set_breakpoints(WORK.path)
            client.request("continue", threadId=client.thread)
            client.request("disconnect")
            eventually(lambda: "State:\tS" in Path(f"/proc/{process.pid}/status").read_text())
            assert process.poll() is None
        finally:
            process.kill()


def test_calls_pass_breakpoints_and_can_be_paused(client, host):
    client.launch(PRINT, program=host).stopped()
    client.set_breakpoints(SQUARE.path, SQUARE.line, {"line": SQUARE.line + 1, "logMessage": "{n}"})
    assert client.value("square(5)") == "25"
    assert "has effects" in client.refusal("setExpression", expression="squares[calls++]", value="7")
    slow = client.send("evaluate", expression="work(0)", context="watch", frameId=client.frame["id"])
    eventually(lambda: "State:\tS" in Path(f"/proc/{client.pid}/status").read_text())
    client.request("pause", threadId=client.thread)
    assert "abandoned" in client.response(slow, timeout=5)["message"]
    assert client.finish() == 10


def test_a_console_call_that_meets_a_logpoint_gives_the_program_back(client, host):
    client.launch(PRINT, program=host).stopped()
    client.set_breakpoints(SQUARE.path, {"line": SQUARE.line, "logMessage": "{n}"})
    client.refusal("evaluate", expression="call square(5)", context="repl")
    client.stopped()
    client.resume()
    assert (client.line, client.finish()) == (PRINT.line, 10)


def test_terminate_in_the_middle_of_a_restart(connect, host):
    client = connect().launch(program=host, args=["spin"])
    restart = client.send("restart")
    client.request("terminate")
    client.response(restart)
    eventually(lambda: not any(is_alive(event["systemProcessId"]) for event in client.events("process")))


def test_news_of_the_running_program_is_no_commands_output(client, build):
    client.launch((mark("host.cpp", "work"), {"logMessage": "passing"}), program=build("host.cpp"), args=["spin"])
    client.wait_for_output("passing")
    assert {client.console("`echo own") for _ in range(300)} == {"own"}


def test_a_pause_does_not_outlive_a_refused_resume(client, build):
    ready, loop = mark("effects.cpp", "ready"), mark("effects.cpp", "loop")
    client.launch(ready, loop, program=build("effects.cpp")).stopped()
    for delay in (0, 0.001, 0.002, 0.005):
        refused = client.send("evaluate", expression="advance nowhere", context="repl")
        time.sleep(delay)
        client.request("pause", threadId=client.thread)
        assert not client.response(refused)["success"]
        assert (client.resume()["reason"], client.line) == ("breakpoint", loop.line)


def test_a_temporary_breakpoint_from_an_mi_command_stops(client, build):
    loop = mark("effects.cpp", "loop")
    client.launch(mark("effects.cpp", "ready"), program=build("effects.cpp")).stopped()
    client.console(f"-break-insert -t effects.cpp:{loop.line}")
    assert (client.resume()["reason"], client.line) == ("breakpoint", loop.line)


def test_a_step_in_passes_the_prologue_while_another_thread_logs(client, build):
    call, body, other = (mark("beside.cpp", label) for label in ("call", "body", "other"))
    client.launch(call, (other, {"logMessage": "turn"}), program=build("beside.cpp")).stopped()
    for i in range(20):
        client.resume("stepIn")
        assert (client.line, client.value("value")) == (body.line, str(i))
        client.resume()
