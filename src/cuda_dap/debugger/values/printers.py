"""Switches pretty printers off for one command."""

import re

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.quoting import console


async def without(snapshot: Snapshot, command: str) -> list[str]:
    """Returns a batch whose second command is the given one. Printers that the user has disabled stay disabled."""
    disabled = re.findall(r"(?m)^  (\S.*) \[disabled\]$", await snapshot.text(None, "info pretty-printer"))
    patterns = [re.sub(r"\W", ".", name) for name in disabled]
    again = [console(f"disable pretty-printer .* {pattern}$") for pattern in patterns]
    return [console("disable pretty-printer"), command, console("enable pretty-printer"), *again]
