"""A DAP client that talks to the real adapter process, and checks everything that it receives."""

import base64
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time

from support.schema import validate

ADAPTER = [sys.executable, "-m", "cuda_dap"]
TIMEOUT = int(os.environ.get("CUDA_DAP_TEST_TIMEOUT", 60))


def log_file():
    """Returns where the running test keeps its traffic, or None if no logs are asked for."""
    folder = os.environ.get("CUDA_DAP_TEST_LOGS")
    if not folder:
        return None
    # Tests in different files can have the same name, so the file's name is kept.
    name = re.sub(r"\W+", "_", os.environ.get("PYTEST_CURRENT_TEST", "").split("/", 2)[-1])
    return f"{folder}/{name[:160]}.log"


class Refused(Exception):
    """The adapter answered a request with an error."""


class Client:
    """An editor's side of one session. `thread` and `frame` are what the editor would have selected."""

    def __init__(self, gdb=None, port=None, command=ADAPTER, env=None, **capabilities):
        self.process = self.socket = None
        if port:
            self.socket = socket.create_connection(("127.0.0.1", port))
            self.reader, self.writer = self.socket.makefile("rb"), self.socket.makefile("wb")
        else:
            env = {**os.environ, **({"CUDA_DAP_GDB": gdb} if gdb else {}), **(env or {})}
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
            self.reader, self.writer = self.process.stdout, self.process.stdin
        self.messages, self.sent, self.problems = [], {}, []
        self.on_request = None
        self.thread = self.frame = self.launching = None
        self._seq, self._taken, self._closed = 0, {}, False
        self._changed, self._sending = threading.Condition(), threading.Lock()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        self.capabilities = self.request("initialize", adapterID="cuda-dap", **capabilities)

    def _listen(self):
        while header := self.reader.readline():
            self.reader.readline()
            message = json.loads(self.reader.read(int(header.split(b":")[1])))
            try:
                validate(message)
                assert message["seq"] == len(self.messages) + 1
            except Exception as error:
                self.problems.append(f"{str(message)[:300]}: {str(error)[:300]}")
            with self._changed:
                self.messages.append(message)
                self._changed.notify_all()
            if message["type"] == "request":
                body = self.on_request(message)
                answer = {"request_seq": message["seq"], "command": message["command"], "success": True, "body": body}
                self._write({"type": "response", **answer})
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _write(self, message):
        with self._sending:
            self._seq += 1
            body = json.dumps({"seq": self._seq, **message}).encode()
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.writer.flush()
            return self._seq

    def send(self, command, /, **arguments):
        seq = self._write({"type": "request", "command": command, **({"arguments": arguments} if arguments else {})})
        self.sent[seq] = command
        return seq

    def wait(self, find, what, timeout=TIMEOUT):
        with self._changed:
            self._changed.wait_for(lambda: find() is not None or self._closed, timeout)
            found = find()
        assert found is not None, f"No {what}. Last messages:\n" + "\n".join(str(m)[:400] for m in self.messages[-12:])
        return found

    def response(self, seq, timeout=TIMEOUT):
        def find():
            return next((m for m in reversed(self.messages) if m.get("request_seq") == seq), None)

        return self.wait(find, f"response to {self.sent.get(seq)}", timeout)

    def result(self, seq):
        response = self.response(seq)
        if not response["success"]:
            raise Refused(response["message"])
        return response.get("body", {})

    def request(self, command, /, **arguments):
        return self.result(self.send(command, **arguments))

    def refusal(self, command, /, **arguments):
        response = self.response(self.send(command, **arguments))
        assert not response["success"], response
        return response["message"]

    def events(self, name):
        return [message.get("body", {}) for message in self.messages if message.get("event") == name]

    def event(self, name, timeout=TIMEOUT):
        """The next event of this name that no earlier call has returned."""
        index = self._taken.get(name, 0)
        body = self.wait(lambda: next(iter(self.events(name)[index:]), None), f"{name} event", timeout)
        self._taken[name] = index + 1
        return body

    def output(self, *categories):
        return "".join(e["output"] for e in self.events("output") if not categories or e["category"] in categories)

    def gpu_log(self):
        """The block, the thread and the text of each message that a logpoint in a kernel has printed."""
        return re.findall(r"(?m)^\[block (\S+) thread (\S+)\] (.*)$", self.output("console"))

    def wait_for_output(self, text):
        self.wait(lambda: text in self.output() or None, f"output {text!r}")

    def configure(self, request="launch", **config):
        if path := log_file():
            config.setdefault("logFile", path)
        self.launching = self.send(request, **config)
        self.wait(lambda: self.events("initialized") or self._answer(self.launching), "initialized event")
        if not self.events("initialized"):
            self.result(self.launching)
        return self

    def _answer(self, seq):
        return next((message for message in self.messages if message.get("request_seq") == seq), None)

    def go(self):
        self.request("configurationDone")
        self.result(self.launching)
        return self

    def launch(self, *breakpoints, **config):
        """Each breakpoint is a `Mark`, or a pair of one and its options."""
        self.configure(**config)
        pairs = [point if isinstance(point, tuple) else (point, {}) for point in breakpoints]
        for path in dict.fromkeys(mark.path for mark, _ in pairs):
            self.set_breakpoints(path, *({"line": m.line, **options} for m, options in pairs if m.path == path))
        return self.go()

    def set_breakpoints(self, path, *points):
        points = [{"line": point} if isinstance(point, int) else point for point in points]
        return self.request("setBreakpoints", source={"path": str(path)}, breakpoints=points)["breakpoints"]

    def breakpoint(self, id):
        """The latest word on a breakpoint."""
        bodies = [message.get("body", {}) for message in self.messages]
        mentions = [point for body in bodies for point in body.get("breakpoints", [body.get("breakpoint", {})])]
        return [point for point in mentions if point.get("id") == id][-1]

    def stopped(self, timeout=TIMEOUT):
        """Waits for a stop, and selects its top frame as an editor would."""
        event = self.event("stopped", timeout)
        self.thread = event["threadId"]
        assert event["allThreadsStopped"]
        assert self.thread in self.threads()
        self.frame = self.stack()[0]
        return event

    def resume(self, command="continue", **arguments):
        self.request(command, **{"threadId": self.thread, **arguments})
        return self.stopped()

    def finish(self):
        if self.thread:
            self.request("continue", threadId=self.thread)
        code = self.event("exited")["exitCode"]
        self.event("terminated")
        return code

    def threads(self):
        return {thread["id"]: thread["name"] for thread in self.request("threads")["threads"]}

    @property
    def thread_name(self):
        return self.threads()[self.thread]

    @property
    def line(self):
        return self.frame["line"]

    def stack(self, thread=None):
        return self.request("stackTrace", threadId=thread or self.thread)["stackFrames"]

    def focus(self, command):
        self.console(command)
        return self.stopped()

    def scopes(self, frame=None):
        return {scope["name"]: scope for scope in self.request("scopes", frameId=(frame or self.frame)["id"])["scopes"]}

    def children(self, parent, **options):
        listed = self.request("variables", variablesReference=parent["variablesReference"], **options)["variables"]
        assert len({variable["name"] for variable in listed}) == len(listed)
        return {variable["name"]: variable for variable in listed}

    def node(self, scope, *path, frame=None):
        node = self.scopes(frame)[scope]
        for name in path:
            node = self.children(node)[name]
        return node

    def values(self, parent, *path, frame=None, **options):
        parent = self.node(parent, *path, frame=frame) if isinstance(parent, str) else parent
        return {name: variable["value"] for name, variable in self.children(parent, **options).items()}

    def watch(self, expression, context="watch", frame=None, **options):
        frame = frame or self.frame
        where = {"frameId": frame["id"]} if frame else {}
        return self.request("evaluate", expression=expression, context=context, **where, **options)

    def value(self, expression, context="watch", **options):
        return self.watch(expression, context, **options)["result"]

    def console(self, text):
        return self.value(text, "repl")

    def assign(self, parent, name, value):
        self.children(parent)
        reference = parent["variablesReference"]
        return self.request("setVariable", variablesReference=reference, name=name, value=value)["value"]

    def read(self, reference, count, **options):
        return base64.b64decode(self.request("readMemory", memoryReference=reference, count=count, **options)["data"])

    def write(self, reference, data, **options):
        return self.request("writeMemory", memoryReference=reference, data=base64.b64encode(data).decode(), **options)

    @property
    def pid(self):
        return self.events("process")[-1]["systemProcessId"]

    def hang_up(self):
        if self.socket:
            self.socket.shutdown(socket.SHUT_WR)
        elif not self.writer.closed:
            self.writer.close()

    def close(self):
        try:
            if not self._closed:
                self.hang_up()
            self._listener.join(15)
            assert self._closed, "The adapter did not end."
        finally:
            if self.process:
                try:
                    self.process.wait(5)
                finally:
                    self.process.kill()
            for stream in filter(None, (self.reader, self.socket)):
                stream.close()
        assert not self.problems
        assert "Traceback" not in self.output("stderr")
        answered = [message["request_seq"] for message in self.messages if message["type"] == "response"]
        assert sorted(answered) == sorted(self.sent), "Each request gets exactly one response."


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def framed(body):
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
