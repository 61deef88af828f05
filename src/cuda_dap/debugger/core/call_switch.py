"""Keeps cuda-gdb from calling the program's functions while we only read.

An overloaded operator is a call that no syntax shows. With calls switched off, cuda-gdb refuses such an expression,
where it would otherwise run the call each time that we look at the value.
"""

from cuda_dap.mi.gdb import Gdb

_SETTING = "may-call-functions"


class CallSwitch:
    """cuda-gdb's setting for calls. It is only sent when it changes, so a row of reads pays for it once."""

    def __init__(self, gdb: Gdb) -> None:
        self._gdb = gdb
        self._users_choice: str | None = None
        self._is_off = False

    async def learn_users_choice(self) -> None:
        """Must come before `switch_off`. Only the first call after a command of the user's asks cuda-gdb."""
        if self._users_choice is None:
            self._users_choice = (await self._gdb.run(f"-gdb-show {_SETTING}")).value

    def switch_off(self) -> None:
        if not self._is_off:
            self._gdb.post([f"-gdb-set {_SETTING} off"])
            self._is_off = True

    def restore(self) -> None:
        if self._is_off:
            self._gdb.post([f"-gdb-set {_SETTING} {self._users_choice}"])
            self._is_off = False

    def hand_to_user(self) -> None:
        """Restores the setting for a command of the user's, which may change it."""
        self.restore()
        self._users_choice = None
