"""What a summary is made of. Users' text is kept apart from ours, so each format can escape it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Tone: TypeAlias = Literal["plain", "good", "bad", "unsure"]

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


class Code(str):
    """A name as the spec has it, shown verbatim."""


Words: TypeAlias = tuple[str, ...]


def say(template: str, *fillers: str | Words) -> Words:
    """Fill each `{}`. What the template itself has in backticks becomes `Code`.

    >>> say("{} gains on `total`", Code("`mine`"))
    ('`mine`', ' gains on ', 'total')
    """
    words: list[str] = []
    for part, filler in zip(template.split("{}"), (*fillers, ()), strict=True):
        words += marked(part) + ((filler,) if isinstance(filler, str) else filler)
    return tuple(type(word)(_UNPRINTABLE.sub("\ufffd", word)) for word in words if word)


def marked(text: str) -> Words:
    """The engine's messages and descriptions put names in backticks."""
    parts = re.split(r"`([\w.]+)`", text)
    return tuple(Code(part) if n % 2 else part for n, part in enumerate(parts))


def joined(parts: Sequence[Words], most: int, last: str = "and") -> Words:
    shown = [*parts[:most], say(f"{len(parts) - most} more")] if len(parts) > most + 1 else parts
    return say(f" {last} ".join(", ".join(["{}"] * len(shown)).rsplit(", ", 1)), *shown)


def listed(names: Iterable[str], most: int = 4) -> Words:
    """
    >>> "".join(listed("abc")), "".join(listed("abcdef", most=2))
    ('a, b and c', 'a, b and 4 more')
    """
    return joined([(Code(name),) for name in names], most)


@dataclass(frozen=True)
class Finding:
    """A claim in a line, and what it rests on."""

    claim: Words
    grounds: Words = ()
    tone: Tone = "plain"
    points: Sequence["Finding"] = ()

    @property
    def word_count(self) -> int:
        own = len(f"{''.join(self.claim)} {''.join(self.grounds)}".split())
        return own + sum(point.word_count for point in self.points)


@dataclass(frozen=True)
class Bar:
    """From `zero` to `end`, both as shares of the room. A loss ends left of its zero."""

    zero: float
    end: float

    def drawn(self, width: int, blank: str = " ") -> str:
        """
        >>> Bar(0.25, 1).drawn(8, "."), Bar(0.25, 0).drawn(8, ".")
        ('..│██████', '██│')
        """
        zero, length = round(self.zero * width), round((self.end - self.zero) * width)
        return ("█" * min(-length, zero)).rjust(zero, blank) + "│" + "█" * min(length, width - zero)


@dataclass(frozen=True)
class Cell:
    text: str
    margin: str = ""
    tone: Tone = "plain"
    bar: Bar | None = None


@dataclass(frozen=True)
class Column:
    title: str
    scope: str = ""
    """A heading that neighbouring columns share."""


@dataclass(frozen=True)
class Table:
    """Rows by their names, which are those of arms unless `of` says otherwise."""

    title: str
    columns: Sequence[Column]
    rows: dict[str, list[Cell]]
    note: Words
    lead: Words = ()
    """It stands above the table, and the note and the glossary below."""
    glossary: dict[str, str] = field(default_factory=dict)
    of: str = "strategy"


@dataclass(frozen=True)
class Listing:
    """What a strategy asks about."""

    title: Words
    lead: Words
    entries: Sequence[str]
    export: Words = ()


Block: TypeAlias = Finding | Table | Listing | Words


@dataclass(frozen=True)
class Summary:
    """All but `details` is the first screen."""

    title: Words
    origin: Words
    answers: Sequence[Finding]
    notes: Sequence[Finding]
    gains: Table
    questions: Listing | None
    setting: Words
    details: Sequence[Finding | Table]

    @property
    def blocks(self) -> list[Block]:
        questions = [self.questions] if self.questions else []
        return [*self.answers, *self.notes, self.gains, *questions, self.setting, *self.details]
