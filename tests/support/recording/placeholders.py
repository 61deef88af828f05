"""Swaps what belongs to one machine or one run for placeholders, and back."""

import re
import socket
import sys
from pathlib import Path

ADAPTER_FILE = re.compile(r"/proc/\d+/fd/\d+")

# These differ in every run, and no answer depends on them, so they are never put back.
_ONE_WAY = [
    (re.compile(r'(set exec-wrapper|target remote \|) .*(?="$)'), r"\1 @COMMAND@"),
    (re.compile(r"/dev/pts/\d+"), "@TERMINAL@"),
    (re.compile(r"(\$_cuda_dap_pause = )0x[0-9a-f]+"), r"\1@ADDRESS@"),
    (ADAPTER_FILE, "@ADAPTER_FILE@"),
]
_SHORTEST_NAME = 5  # A shorter host name or home folder, such as `gpu` or `/`, would match ordinary text.


class Placeholders:
    """One machine's values for the placeholders, given by name."""

    def __init__(self, **values):
        values = {**values, "python": sys.prefix, "home": Path.home(), "host": socket.gethostname()}
        self._values = {f"@{name.upper()}@": str(value) for name, value in values.items()}

    def hide(self, text):
        for pattern, placeholder in _ONE_WAY:
            text = pattern.sub(placeholder, text)
        # The longest goes first, because the checkout may lie inside the home folder.
        for placeholder, value in sorted(self._values.items(), key=lambda item: -len(item[1])):
            if len(value) >= _SHORTEST_NAME:
                text = re.sub(rf"(?<![\w@]){re.escape(value)}(?![\w-])", placeholder, text)
        return text

    def fill(self, text):
        for placeholder, value in self._values.items():
            text = text.replace(placeholder, value)
        return text
