"""Checks messages against the DAP schema: the file that $DAP_SCHEMA names, or else the copy inside debugpy."""

import importlib.util
import json
import os
from functools import cache
from pathlib import Path

import jsonschema

OWN_SCHEMA = Path(__file__).parents[2] / "schemas" / "protocol.schema.json"


@cache
def definitions():
    debugpy = Path(importlib.util.find_spec("debugpy").origin).parent
    path = os.environ.get("DAP_SCHEMA") or next(debugpy.rglob("debugProtocol.json"))
    return json.loads(Path(path).read_text())["definitions"]


@cache
def validator(name):
    return jsonschema.Draft4Validator({"$ref": f"#/definitions/{name}", "definitions": definitions()})


def validate(message):
    name = message.get("event") or message["command"]
    if message["type"] == "response" and not message["success"]:
        return validator("ErrorResponse").validate(message)
    if name.startswith("cuda/"):
        validator(message["type"].title()).validate(message)
        own = json.loads(OWN_SCHEMA.read_text())
        body = own["x-events"][name] if message["type"] == "event" else own["x-requests"][name].get("response")
        return body and jsonschema.validate(message["body"], {**body, "$defs": own["$defs"]})
    return validator(name[0].upper() + name[1:] + message["type"].title()).validate(message)
