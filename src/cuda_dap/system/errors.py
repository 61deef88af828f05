"""Errors whose text is meant for the user."""


class CudaDapError(Exception):
    """A failure that names its cause."""

    show_user = False


class SetupError(CudaDapError):
    """The configuration or the machine must change before debugging can start."""

    show_user = True


class RequestAborted(CudaDapError):
    """A failure that ends a whole request, and that must not be shown as the problem of one value."""


def first_cause(error: BaseException) -> BaseException:
    """Returns the first exception inside the groups that task groups wrap around it."""
    while inner := getattr(error, "exceptions", None):
        error = inner[0]
    return error
