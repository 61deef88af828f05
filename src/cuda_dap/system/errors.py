"""Errors whose text is meant for the user."""


class CudaDapError(Exception):
    """A failure that names its cause."""

    show_user = False


class SetupError(CudaDapError):
    """The configuration or the machine must change before debugging can start."""

    show_user = True


def first_cause(error: BaseException) -> BaseException:
    """The first exception inside the groups that task groups wrap around it."""
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    return error
