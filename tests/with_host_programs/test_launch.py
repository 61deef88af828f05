"""Configurations as people type them, and what happens when they are wrong."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from support.client import eventually
from support.programs import mark

AWKWARD = [
    "",
    "two words",
    "it's",
    '"quoted"',
    "$HOME",
    "`id`",
    "a\nb",
    "*",
    "back\\slash",
    "naïve ☃",
    "--flag",
    "> out",
    "&",
]


@pytest.fixture
def host(build):
    return build("host.cpp")


def echoed(client):
    assert client.finish() == 0
    entries = [entry.partition(" ")[::2] for entry in client.output("stdout").split("\0")]
    args, env, (cwd,) = ([text for kind, text in entries if kind == wanted] for wanted in ("arg", "env", "cwd"))
    return args, dict(entry.split("=", 1) for entry in env), cwd


def test_arguments_and_environment_arrive_exactly(connect, gdb, host, tmp_path):
    folder = tmp_path / 'it\'s a "folder"'
    folder.mkdir()
    shutil.copy(host, folder / "my $program")
    values = {f"V{number}": text for number, text in enumerate(AWKWARD)} | {"odd-name.1": "x", "SHELL": "/bin/false"}
    client = connect(gdb, env={"DROPPED": "1", "KEPT": "2"})
    client.launch(program="my $program", cwd=str(folder), args=["echo", *AWKWARD], env={**values, "DROPPED": None})
    args, env, cwd = echoed(client)
    assert (args, cwd) == (AWKWARD, str(folder))
    assert {**values, "KEPT": "2", "PATH": os.environ["PATH"]}.items() <= env.items()
    added = env.keys() - os.environ.keys() - values.keys() - {"KEPT"}
    assert all(name.startswith(("CUD", "NV")) for name in added), added


def test_configuration_as_people_type_it(connect, host, tmp_path):
    text = (
        "\ufeff# comment\r\nexport A=1 # one\r\nB = \"two # words\"\r\nC='$x'\r\nunset KEPT\r\n\r\nD=file\r\nE=a#b\r\n"
    )
    (tmp_path / ".env").write_text(text, newline="")
    (tmp_path / "app").symlink_to(host)
    client = connect(env={"HOME": str(tmp_path), "KEPT": "1"})
    client.launch(
        program="~/app",
        cwd="~",
        args="echo 'a b' c",
        envFile=".env",
        env=["D=list"],
        environment=[{"name": "F", "value": 6}],
    )
    args, env, _ = echoed(client)
    assert args == ["a b", "c"]
    assert [env.get(name) for name in ("A", "B", "C", "D", "E", "F", "KEPT")] == [
        "1",
        "two # words",
        "$x",
        "list",
        "a#b",
        "6",
        None,
    ]


def test_an_nsight_configuration(connect, host, gdb, tmp_path):
    config = {
        "name": "CUDA C++: Launch",
        "type": "cuda-dap",
        "preLaunchTask": "build",
        "__configurationTarget": 6,
        "program": host,
        "args": "",
        "miDebuggerPath": gdb,
        "miDebuggerArgs": "-nx",
        "stopAtEntry": True,
        "breakOnLaunch": False,
        "onAPIError": "stop",
        "initCommands": ["set $first = 1"],
        "setupCommands": [{"text": "-gdb-set $second = 2"}, {"text": "nonsense", "ignoreFailures": True}],
        "additionalSOLibSearchPath": "/a:/b",
        "logFile": str(tmp_path / "log"),
        "verboseLogging": True,
    }
    client = connect(env={"CUDA_DAP_GDB": "/absent"}).launch(**config)
    client.stopped()
    assert client.value("$first + $second") == "3"
    assert "unknown" not in client.output().replace("Undefined", "")
    assert "mi> " in client.output("console")
    assert (tmp_path / "log").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"program": "/absent"}, "The program /absent does not exist"),
        ({"program": mark("host.cpp", "main").path}, "is a source file"),
        ({"program": None}, "needs `program`"),
        ({"program": 3}, "`program` should be a valid string, not 3"),
        ({"stopAtEntry": "perhaps"}, "`stopAtEntry` should be a valid boolean"),
        ({"args": {"a": 1}}, "`args` should be a valid list or a valid string"),
        ({"args": "'open"}, "no closing quotation"),
        ({"args": ["a\0b"]}, "NUL"),
        ({"env": ["A"]}, "NAME=value"),
        ({"cwd": "/absent"}, "cwd /absent is not a folder"),
        ({"envFile": "/absent"}, "Cannot read envFile"),
        ({"debuggerPath": "/absent"}, "debuggerPath names the debugger /absent"),
        ({"debuggerPath": "/bin/false"}, "exited with status 1"),
        ({"initCommands": ["nonsense"]}, "`nonsense` in initCommands failed"),
        ({"processId": "me"}, "should be a process id"),
        ({"processId": 2**22 + 1}, "There is no process"),
        ({"target": "nowhere"}, "a host and a port"),
        ({"processId": 1, "coreFile": "x"}, "choose one"),
    ],
)
def test_a_wrong_configuration_names_its_cause(connect, host, config, complaint):
    client = connect()
    assert complaint in client.refusal("launch", **{"program": host, **config})
    assert client.launch(program=host).finish() == 10


def test_an_unknown_key_gets_a_suggestion(connect, host):
    client = connect().launch(program=host, stopOnEntry=True)
    assert "`stopOnEntry` is unknown and has no effect. Did you mean `stopAtEntry`?" in client.output("console")


def test_the_program_reads_input_in_the_editors_terminal(connect, host):
    client, (master, slave), holders = connect(supportsRunInTerminalRequest=True), pty.openpty(), []

    def open_terminal(message):
        holders.append(subprocess.Popen(message["arguments"]["args"], stdin=slave, stdout=slave, stderr=slave))
        return {}

    client.on_request = open_terminal
    client.launch(program=host, args=["ask"], console="integratedTerminal")
    os.write(master, b"42\n")
    assert client.finish() == 42
    client.request("disconnect")
    assert holders[0].wait(10) == 0
    os.close(master), os.close(slave)


def test_ctrl_c_in_the_editors_terminal_pauses_and_a_restart_keeps_the_terminal(connect, host):
    client, (master, slave), holders = connect(supportsRunInTerminalRequest=True), pty.openpty(), []

    def open_terminal(message):
        # A shell ignores SIGINT in what it starts in the background, as these tests may be.
        command = ["setsid", "--ctty", "env", "--default-signal=INT", *message["arguments"]["args"]]
        holders.append(subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave))
        return {}

    client.on_request = open_terminal
    client.launch(program=host, args=["ask"], console="integratedTerminal")
    for _ in range(2):
        os.write(master, b"\x03")
        assert client.stopped()["reason"] == "pause"
        client.request("restart")
    os.write(master, b"42\n")
    assert client.event("exited")["exitCode"] == 42
    client.request("disconnect")
    assert [holder.wait(10) for holder in holders] == [0]
    os.close(master), os.close(slave)


def test_program_output_is_never_read_as_mi(connect, host):
    client = connect().launch(program=host, args=["flood", "100000"])
    eventually(lambda: client.events("exited"), 120)
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 80 * 1024
    text = client.output("stdout")
    assert text.count("x\ufffd\n") == 100_000
    assert text.endswith('*stopped,reason="exited"\n')


def test_lsp4ij_order_and_other_conventions(connect, host):
    """LSP4IJ sends launch, then overlapping set*Breakpoints, and opens every scope; lines may start at 0."""
    where = mark("host.cpp", "print")
    client = connect(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri").configure(program=host, env={})
    source = {"name": "host.cpp", "path": Path(where.path).as_uri()}
    overlapping = [
        client.send("setBreakpoints", source=source, breakpoints=[{"line": where.line - 1}], lines=[where.line - 1]),
        client.send("setExceptionBreakpoints", filters=[]),
        client.send("setFunctionBreakpoints", breakpoints=[]),
        client.send("configurationDone"),
        client.send("threads"),
    ]
    assert all(client.response(seq)["success"] for seq in overlapping)
    client.stopped()
    assert (client.line, client.frame["source"]["path"], client.frame["column"]) == (where.line - 1, source["path"], 0)
    assert all(client.children(scope) for scope in client.scopes().values())
    client.request("cancel", requestId=overlapping[0])
    client.request("disconnect", restart=False)


def test_a_start_up_file_cannot_break_the_launch(connect, gdb, tmp_path):
    (tmp_path / ".cuda-gdbinit").write_text("set startup-with-shell off\n")
    client = connect(gdb, env={"HOME": str(tmp_path)})
    assert client.launch(program=shutil.which("echo"), args=["a b"]).finish() == 0
    assert client.output("stdout") == "a b\n"
