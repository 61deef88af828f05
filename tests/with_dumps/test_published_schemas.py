"""What we publish for clients: configurations, reports and our own requests."""

import json

import jsonschema
from support.programs import ROOT, cli, dump, triage

from cuda_dap.config.launch import unknown_key_warnings


def schema(name):
    return json.loads((ROOT / f"schemas/{name}.schema.json").read_text())


def test_printed_configurations_and_reports_fit_their_schemas():
    for config in json.loads(cli("config", "vscode").stdout)["configurations"]:
        jsonschema.validate(config, schema(config["request"]))
        assert not unknown_key_warnings(config)
    jetbrains = json.loads(cli("config", "jetbrains").stdout)
    assert not unknown_key_warnings(jetbrains["clion"]["launchParameters"] | jetbrains["lsp4ij"]["launch.json"])
    jsonschema.validate(triage(dump("fault_address"), dump("hang_small")), schema("triage"))


def test_our_own_requests(open_dump):
    client = open_dump("hang_small")
    grid = client.request("cuda/grid", expression="blockIdx.x * 2")
    assert [(line["label"], line["count"], line["barrier"]) for line in grid["lines"]] == [
        ("hang.cu:16", 2, False),
        ("hang.cu:18", 254, True),
    ]
    assert grid["blocks"][1] == {"block": [1, 0, 0], "lines": [[0, 1], [1, 127]], "value": "2"}
    threads = client.request("cuda/block", kernel=0, block=[1, 0, 0], expression="i")["threads"]
    assert threads[37] == {"thread": [37, 0, 0], "state": "divergent", "line": 0, "value": "165"}
    focus = client.request("cuda/focus", block=[1, 0, 0], thread=[3, 0, 0])["focus"]
    assert client.stopped()["threadId"] == focus["threadId"] == client.event("cuda/focusChanged")["focus"]["threadId"]
    assert client.request("cuda/focus", threadId=grid["focus"]["threadId"])["focus"] == grid["focus"]
    assert "not resident" in client.refusal("cuda/focus", block=[9, 0, 0])
    assert "not resident" in client.refusal("cuda/block", kernel=0, block=[9, 0, 0])


def test_values_come_as_numbers_on_request(open_dump):
    client = open_dump("hang_small")

    def numbers(expression):
        threads = client.request("cuda/block", kernel=0, block=[1, 0, 0], expression=expression, numbers=True)
        return [thread.get("number") for thread in threads["threads"][:3]]

    assert numbers("(char)threadIdx.x") == [0, 1, 2]
    assert numbers("threadIdx.x == 1") == [0, 1, 0]
    assert numbers("(threadIdx.x - 1.0) / 0") == ["-inf", "nan", "inf"]
    assert numbers("threadIdx") == [None] * 3
    assert client.request("cuda/grid", expression="blockIdx.x * 0.5", numbers=True)["blocks"][1]["number"] == 0.5
