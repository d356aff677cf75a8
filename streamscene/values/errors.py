"""The error for bad input or set-up."""


class StreamsceneError(Exception):
    """Its text is one line that says where the fault is and how to fix it."""
