"""Errors whose message is written for the user."""


class RetinaError(ValueError):
    """Input that cannot be used. The message names the cause, and is shown without a traceback."""
