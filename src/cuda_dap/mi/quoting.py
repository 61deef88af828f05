"""Builds MI commands. All text reaches cuda-gdb through `quote`, so none can become a second command."""

import os
import re

from cuda_dap.system.errors import CudaDapError

_NEEDS_ESCAPE = re.compile(rb'["\\]|[^ -~]')


def quote(text: str) -> str:
    """Returns the text as an MI string, with quotes, backslashes and unprintable bytes escaped."""
    try:
        data = os.fsencode(text)
    except UnicodeError:
        raise CudaDapError("The text is not valid Unicode.") from None
    if b"\0" in data:
        raise CudaDapError("The text contains a NUL character, which cuda-gdb cannot take.")
    return '"' + _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], data).decode() + '"'


def console(line: str) -> str:
    """Returns the MI command that runs a line as if it were typed at cuda-gdb's prompt."""
    return f"-interpreter-exec console {quote(line)}"


def evaluate(expression: str) -> str:
    # The space keeps an expression such as `--thread` from being read as an option.
    return f"-data-evaluate-expression {quote(' ' + expression)}"


def cli_word(text: str) -> str:
    """Escapes one argument of a console command that splits its line as a shell does."""
    return re.sub(r"""([\s'"\\])""", r"\\\1", text)
