"""What a part of an experiment needs, from the sizes of the data.

Each part states it in its `resources`, and `experiment.estimate` adds them up. The constants were
fitted with `benchmarks/memory.py`. Memory errs high, and time is good to a small factor.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from elicitlab.data.ratings import Ratings


@dataclass(frozen=True)
class Resources:
    bytes: float = 0
    """At the peak."""
    seconds: float = 0
    """On one core."""

    def __add__(self, other: "Resources") -> "Resources":
        """Both, held in memory together."""
        return Resources(self.bytes + other.bytes, self.seconds + other.seconds)

    def then(self, other: "Resources") -> "Resources":
        """One after the other."""
        return Resources(max(self.bytes, other.bytes), self.seconds + other.seconds)

    def repeated(self, times: float) -> "Resources":
        return Resources(self.bytes, self.seconds * times)


@dataclass(frozen=True)
class Sizes:
    """Of one unit. What changes from round to round is given for a usual round."""

    users: int
    items: int
    ratings: int
    known: int
    """The ratings that a model is trained on."""
    pairs: float
    """Of known ratings by the same user."""
    tags: int = 0
    asked: int = 0
    """The users who are interviewed."""
    new: int = 0
    """Those of them who have no known rating."""
    tested: int = 0
    """The users who have a test rating."""
    tests: int = 0
    """Their test ratings."""
    cutoff: int = 1
    screens: int = 0
    """Of the stage of the interview that a strategy runs."""
    width: int = 1
    """The subjects on one screen."""
    inputs: int = 2
    """The regression's features for one subject."""
    model_seconds: float = 0
    """For the experiment's recommender to rank all items for the users who are asked."""

    @classmethod
    def of(cls, known: "Ratings", **others: int) -> Self:
        pairs = float((known.sizes.astype(float) ** 2).sum())
        return cls(known.n_users, known.n_items, len(known), len(known), pairs, **others)

    @property
    def subjects(self) -> int:
        """How many a strategy lists for one user."""
        return self.screens * self.width

    def changed(self, **changes: float) -> Self:
        return replace(self, **changes)  # type: ignore[arg-type]
