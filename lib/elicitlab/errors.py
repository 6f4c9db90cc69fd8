"""The one error that means "your input, not our fault"."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """Input that cannot be used. The message gives the cause and the remedy.

    `field` is the option or the dotted path into the spec that is at fault, and `line` the line of
    an uploaded file.
    """

    def __init__(self, message: str, *, field: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.line = line


def unknown(kind: str, given: object, valid: Iterable[str]) -> str:
    """Say that a name is unknown, and offer the nearest valid one.

    >>> unknown("metric", "ndgc", ["precision", "ndcg"])
    "unknown metric 'ndgc'; did you mean 'ndcg'?"
    """
    names, shown = list(valid), str(given)[:80]
    if nearest := get_close_matches(shown.lower(), names, n=1):
        return f"unknown {kind} {shown!r}; did you mean {nearest[0]!r}?"
    return f"unknown {kind} {shown!r}; choose from {', '.join(names)}"


def dotted(location: Iterable[str | int]) -> str:
    """A place in a spec, without the tags by which pydantic tells the forms of a value apart.

    >>> dotted(("questions", "<several>", "sweep", 2))
    'questions.sweep.2'
    """
    return ".".join(str(key) for key in location if not re.fullmatch("<[a-z]+>", str(key)))
