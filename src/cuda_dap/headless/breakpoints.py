"""The breakpoints of `--break` and `--watch`, and how often each has been hit."""

import os
import re
from dataclasses import dataclass

from cuda_dap.headless.options import Break
from cuda_dap.headless.stops import Stopped
from cuda_dap.protocol.client import Client
from cuda_dap.protocol.framing import Message
from cuda_dap.triage.report import BreakpointReport

_FUNCTIONS, _DATA = "\0functions", "\0data"


@dataclass
class Point:
    """One breakpoint. Its group is a file's path, or one of the two other kinds."""

    asked: Break
    group: str
    arguments: Message
    report: BreakpointReport
    id: int | None = None
    line: int | None = None  # Where it has bound.
    is_set: bool = True


class Breakpoints:
    """Sets breakpoints, and takes each away once it has had its hits."""

    def __init__(self, client: Client, breaks: list[Break], most_hits: int, program: str) -> None:
        self.points = [_point(asked, program) for asked in breaks]
        self._client = client
        self._most_hits = most_hits

    async def set_all(self) -> None:
        for group in dict.fromkeys(point.group for point in self.points):
            await self._send(group)

    def update(self, described: Message) -> None:
        for point in self.points:
            if point.is_set and point.id == described.get("id"):
                point.line = described.get("line", point.line)
                point.report.message = described.get("message")

    def hit_at(self, stop: Stopped) -> list[Point]:
        """Stops in Python and in child processes don't name their breakpoints, so those are told by their place."""
        candidates = [point for point in self.points if point.is_set]
        if ids := stop.event.get("hitBreakpointIds"):
            return [point for point in candidates if point.id in ids]
        if stop.event["reason"] == "data breakpoint":
            return [point for point in candidates if point.group == _DATA][:1]
        return [point for point in candidates if stop.stack and _is_at(point, stop.stack[0])]

    async def count_hit(self, point: Point) -> bool:
        """Returns whether that was its last."""
        point.report.hits += 1
        if point.report.hits < self._most_hits and not point.asked.watches:
            return False
        point.is_set = False
        await self._send(point.group)
        return True

    async def watch(self, stop: Stopped, after: Break) -> list[str]:
        """Sets the data breakpoints that start at a stop. Returns a sentence on each."""
        sentences = []
        for expression in after.watches:
            asked = {"name": expression, "frameId": stop.frame and stop.frame["id"]}
            found = await self._client.request("dataBreakpointInfo", asked)
            report = BreakpointReport(place=expression, message=found["description"])
            arguments = {"dataId": found.get("dataId"), "accessType": "write"}
            point = Point(Break(expression, prints=after.prints), _DATA, arguments, report)
            point.is_set = bool(found.get("dataId"))
            self.points.append(point)
            if point.is_set:
                await self._send(_DATA)
            verb = "Watching" if point.is_set else "Can't watch"
            sentences.append(f"{verb} {expression}. {report.message or ''}".strip())
        return sentences

    async def _send(self, group: str) -> None:
        points = [point for point in self.points if point.group == group and point.is_set]
        command = {_FUNCTIONS: "setFunctionBreakpoints", _DATA: "setDataBreakpoints"}.get(group, "setBreakpoints")
        arguments: Message = {"breakpoints": [point.arguments for point in points]}
        if command == "setBreakpoints":
            arguments["source"] = {"path": group}
        for point, described in zip(
            points, (await self._client.request(command, arguments))["breakpoints"], strict=True
        ):
            point.id = described.get("id")
            self.update(described)


def _point(asked: Break, program: str) -> Point:
    report = BreakpointReport(place=asked.place, condition=asked.condition)
    if not (match := re.fullmatch(r"(.+?):(\d{1,9})", asked.place)):
        return Point(asked, _FUNCTIONS, {"name": asked.place, "condition": asked.condition}, report)
    path, line = _locate(match[1], program), int(match[2])
    return Point(asked, path, {"line": line, "condition": asked.condition}, report, line=line)


def _locate(name: str, program: str) -> str:
    """Returns a file's full path, or else its name, which cuda-gdb then looks for in the debug information.

    Python has no debug information, so its files are also looked for beside the script.
    """
    places = [name, os.path.join(os.path.dirname(program), name)] if name.endswith(".py") else [name]
    return next((os.path.abspath(place) for place in places if os.path.exists(place)), name)


def _is_at(point: Point, frame: Message) -> bool:
    name = os.path.basename(frame.get("source", {}).get("path", ""))
    if point.group == _FUNCTIONS:
        return not name.endswith(".py") and bool(
            re.search(rf"(?<!\w){re.escape(point.asked.place)}(?!\w)", frame["name"])
        )
    return (name, frame["line"]) == (os.path.basename(point.group), point.line)
