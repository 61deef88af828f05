"""Data breakpoints, as an editor sets them."""


def watch(client, *names):
    """Watches expressions of the selected frame, in place of all that were watched. Returns the breakpoints."""
    infos = [client.request("dataBreakpointInfo", name=name, frameId=client.frame["id"]) for name in names]
    assert all(info["dataId"] for info in infos), infos
    return client.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]} for info in infos])[
        "breakpoints"
    ]
