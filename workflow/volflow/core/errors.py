"""Errors whose message is written for the user, and is shown without a traceback."""


class VolflowError(Exception):
    """A failure with a cause that the user can act on."""


class InputError(VolflowError, ValueError):
    """A file, setting or argument that cannot be used as it stands."""
