"""Errors whose message is written for the user."""


class RetinaError(ValueError):
    """Input that cannot be used. The message names the cause, and is shown without a traceback."""


class Unmeasurable(Exception):
    """A value is missing. The message is the reason that the user is given, and never reaches them as an error."""
