"""Calls whose results lie in device memory, seen from a host frame."""

import pytest
from support.programs import mark

pytestmark = pytest.mark.gpu


def test_device_memory_behind_a_call_is_true_and_the_call_runs_once(client, build):
    client.launch(mark("owners.cu", "filled"), program=build("owners.cu")).stopped()
    for text, value, calls in [
        ("cells[2].tag", "12", 1),
        ("cells[5]", "{tag = 15, weight = 2.5}", 1),
        ("cells->tag", "10", 1),
        ("cells.get()[4].weight + 1", "3", 1),
        ("cells[1].tag + cells[2].tag", "23", 2),
        ("i && cells[1].tag", "false", 0),
        ("!i && cells[1].tag == 11", "true", 1),
        ("memory[i++ + 7].tag", "17", 0),
        ("cells[3].tag = 77", "77", 1),
    ]:
        before = int(client.value("calls"))
        assert (text, client.value(text), int(client.value("calls")) - before) == (text, value, calls)
    assert client.finish() == 0
    assert "third 77" in client.output()
