"""What users were shown and how they responded. "Don't know" is a response like any other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, IndexArray, mask_of
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged
from elicitlab.memo import Memo
from elicitlab.questions.kinds import QuestionKind

UNKNOWN, DISLIKED, LIKED = range(3)
"""Positions in `questionnaire.RESPONSES`."""


def classify(values: Float32Array, liked_above: float) -> IndexArray:
    """Each response as `UNKNOWN`, `DISLIKED` or `LIKED`."""
    return (~np.isnan(values)).astype(np.int32) + (values > liked_above)


@dataclass(frozen=True, eq=False)
class Responses:
    """The screens of one kind that some users saw, in order."""

    kind: QuestionKind
    users: IndexArray
    subjects: IndexArray
    """Users × screens × `kind.width`, padded with `NO_ITEM`."""
    values: Float32Array
    """Shaped like `subjects`. NaN is "don't know", or not chosen."""

    @property
    def screens(self) -> int:
        return int(self.subjects.shape[1])

    @property
    def seen(self) -> BoolArray:
        """Users × screens."""
        return np.not_equal(self.subjects[:, :, 0], NO_ITEM)

    @property
    def answered(self) -> BoolArray:
        """Users × screens: whether the user rated or chose anything."""
        return np.asarray(~np.isnan(self.values).all(axis=2))

    @cached_property
    def solicitees(self) -> IndexArray:
        return self.users[self.seen.any(axis=1)]

    @cached_property
    def answers(self) -> tuple[IndexArray, IndexArray, IndexArray, Float32Array]:
        """The user, screen, subject and value of each rating or choice."""
        places = np.nonzero(~np.isnan(self.values))
        screens = places[1].astype(np.int32)
        return self.users[places[0]], screens, self.subjects[places], self.values[places]

    def shown(self, n_users: int) -> Ragged:
        """Each user's subjects, in order."""
        lists = self.subjects.reshape(len(self.users), self.screens * self.kind.width)
        return Ragged.of_lists(lists, self.users, n_users)

    def first(self, screens: int) -> "Responses":
        if screens >= self.screens:
            return self
        return replace(self, subjects=self.subjects[:, :screens], values=self.values[:, :screens])

    def of_users(self, chosen: BoolArray) -> "Responses":
        """`chosen` is a mask of all users."""
        rows = chosen[self.users]
        return Responses(self.kind, self.users[rows], self.subjects[rows], self.values[rows])

    def only(self, keep: BoolArray) -> "Responses":
        """With the other screens blank. `keep` is users × screens."""
        subjects = np.where(keep[:, :, None], self.subjects, np.int32(NO_ITEM))
        values = np.where(keep[:, :, None], self.values, np.float32(np.nan))
        return replace(self, subjects=subjects, values=values)


@dataclass(frozen=True, eq=False)
class ResponseLog(Memo):
    """All responses in one arm, in the order in which they were given."""

    parts: tuple[Responses, ...] = ()
    longer: "ResponseLog | None" = field(default=None, repr=False)
    """The log that this is the beginning of. A model may reuse its work on an earlier beginning."""

    def __iter__(self) -> Iterator[Responses]:
        return iter(self.parts)

    def __add__(self, other: "ResponseLog") -> "ResponseLog":
        return ResponseLog(self.parts + other.parts)

    @property
    def screens(self) -> int:
        return sum(part.screens for part in self)

    def first(self, screens: int) -> "ResponseLog":
        parts = []
        for part in self:
            if screens > 0:
                parts.append(part.first(screens))
            screens -= part.screens
        return ResponseLog(tuple(parts), self.longer or self)

    def solicitees(self, n_users: int) -> BoolArray:
        """Who was shown anything."""
        return _anyone(n_users, (part.solicitees for part in self))

    def respondents(self, n_users: int) -> BoolArray:
        """Who rated or chose anything."""
        return _anyone(n_users, (part.answers[0] for part in self))

    def new_ratings(self, known: Ratings, users: BoolArray | None = None) -> Ratings:
        """The responses that count as ratings and are not in `known`, of all or of some users."""
        given = [part.answers for part in self if part.kind.gives_ratings]
        if not given:
            return known.of_entries(known.items[:0], known.items[:0], known.values[:0])
        raters, _, items, values = map(np.concatenate, zip(*given, strict=True))
        new = known.locate(raters, items[:, None])[:, 0] < 0
        if users is not None:
            new &= users[raters]
        return known.of_entries(raters[new], items[new], values[new])


def _anyone(n_users: int, lists: Iterable[IndexArray]) -> BoolArray:
    return mask_of(np.concatenate([np.empty(0, np.int32), *lists]), n_users)
