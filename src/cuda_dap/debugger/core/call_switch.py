"""Keeps cuda-gdb from calling the program's functions while we only read.

An overloaded operator is a call that no syntax shows. With calls switched off, cuda-gdb refuses such an expression,
where it would otherwise run the call each time that we look at the value.

Calls are switched on again in the same batch. cuda-gdb needs them itself to detach from a CUDA program, which it must
be able to do even after we have been killed.
"""

from cuda_dap.mi.gdb import Gdb

_SETTING = "may-call-functions"


class CallSwitch:
    """cuda-gdb's setting for calls, which the user may have switched off too."""

    def __init__(self, gdb: Gdb) -> None:
        self._gdb = gdb
        self._users_choice: str | None = None

    async def off_and_back(self) -> tuple[str, str]:
        """Returns the commands to put before and after a batch of reads."""
        if self._users_choice is None:
            self._users_choice = (await self._gdb.run(f"-gdb-show {_SETTING}")).value
        return f"-gdb-set {_SETTING} off", f"-gdb-set {_SETTING} {self._users_choice}"

    def forget_users_choice(self) -> None:
        self._users_choice = None
