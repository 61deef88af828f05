"""Starts the agent in every Python process of the debugged program. This folder is first on their PYTHONPATH.

Any version of Python may come across this file, so it keeps to the oldest syntax.
"""

import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))

if sys.version_info >= (3, 8):  # noqa: UP036
    import cuda_dap_agent

    cuda_dap_agent.start()

sys.path[:] = [entry for entry in sys.path if entry != _FOLDER]

# This file hides the environment's own sitecustomize, which must still run.
_this_module = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if "sitecustomize" not in str(error):
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this_module)
