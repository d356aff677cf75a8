"""The error for bad input or set-up, and the wording of errors."""

from collections.abc import Iterable
from difflib import get_close_matches

FAULTS = (Exception, SystemExit)
"""What a plugin may raise without ending the program."""


class StreamsceneError(Exception):
    """Its text is one line that says where the fault is and how to fix it."""


def describe(error: BaseException) -> str:
    """An exception in one line that a message can carry, even if it names a file that is not in UTF-8."""
    text = " ".join(str(error).split()).encode(errors="backslashreplace").decode()
    return text if isinstance(error, StreamsceneError) else f"{type(error).__name__}: {text}"


def suggest(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    if close := get_close_matches(word, names, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(names)}" if names else "there are none"
