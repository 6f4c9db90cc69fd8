"""What a strategy is given for one interview: what is known, and a way to ask."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.ranking import Ranking, Scores, best_first, first_allowed
from elicitlab.memo import Memo
from elicitlab.models import Model
from elicitlab.questions import QuestionKind, ResponseLog, Responses
from elicitlab.seeds import stream


class BrokenRule(Refusal):
    """A strategy asked what it may not."""


@dataclass(eq=False)
class View(Memo):
    """`training` and `model` stay as they were when the round began; responses come from `ask`.

    A strategy lists subjects: items, or tags where `kind.about` says so.
    """

    training: TrainingData
    round: int
    kind: QuestionKind
    users: IndexArray
    """All who may be asked, in rising order."""
    screens: int
    """The most that one user may be shown."""
    excluded: Ragged
    """For each user, the subjects that are known or were shown already."""
    predicts_ratings: bool
    model_after: Callable[[ResponseLog], Model]
    """The experiment's recommender as the round began, with some of this round's responses."""
    _respond: Callable[[IndexArray, IndexArray], Float32Array]
    earlier: ResponseLog = field(default_factory=ResponseLog)
    """The interview's earlier stages, if it has several."""
    proposals: dict[tuple[str, int], Ragged] = field(default_factory=dict)
    """Each external strategy's lists, by its name and their length."""
    winners: list[str] = field(default_factory=list)
    """A strategy that picks one of its members adds the name here, for the results."""

    def __post_init__(self) -> None:
        shape = len(self.users), self.screens, self.kind.width
        self._subjects = np.full(shape, NO_ITEM, np.int32)
        self._values = np.full(shape, np.nan, np.float32)
        self._shown = np.zeros(len(self.users), np.int64)
        self.catalogue: BoolArray = self.training.catalogue
        """The subjects that may be asked."""
        self.ties: IndexArray = self.training.ties
        if self.kind.about == "tags":
            self.ties = (
                self.stream("ties").permutation(self.training.features.total).astype(np.int32)
            )
            self.catalogue = self.ties >= 0

    @property
    def known(self) -> Ratings:
        return self.training.known

    @cached_property
    def model(self) -> Model:
        """The experiment's recommender, as it was when the round began."""
        return self.model_after(ResponseLog())

    @cached_property
    def popularity(self) -> Int64Array:
        """For each subject, the number of known ratings: of the item, or of items with the tag."""
        if self.kind.about == "items":
            return self.known.popularity
        return np.asarray(self.known.popularity @ self.training.features.to_sparse(), np.int64)

    def stream(self, *purpose: str | int) -> np.random.Generator:
        return stream(self.training.seed, "strategy", self.round, *purpose)

    def ranked(self, scores: Float64Array | Int64Array) -> IndexArray:
        """All subjects but those scored -inf, the best first."""
        return best_first(scores, self.ties)

    def best(self, scores: Float64Array | Scores, users: IndexArray, count: int) -> IndexArray:
        """Users × `count`: the highest-scored subjects that each may be asked."""
        if isinstance(scores, np.ndarray):
            return self.first_of(Ragged.of_rows([self.ranked(scores)]), users * 0, users, count)
        ranking = Ranking(count, [self.excluded], self.catalogue, self.ties)
        return np.asarray(ranking.top(scores, users)[0])

    def first_of(
        self, rankings: Ragged, rows: IndexArray, users: IndexArray, counts: Int64Array | int
    ) -> IndexArray:
        """For `users[n]`, the first subjects of row `rows[n]` that they may be asked."""
        each = np.zeros(len(users), np.int64) + counts
        return first_allowed(rankings, rows, users, each, self.excluded, self.catalogue)

    def ask(self, users: IndexArray, lists: IndexArray) -> Float32Array:
        """Show `lists[n]` to `users[n]`, a screen at a time. Gives each rating, or NaN for none."""
        users, lists = np.asarray(users, np.int32), np.ascontiguousarray(lists, np.int32)
        rows, width, listed = self._rows(users), self.kind.width, lists != NO_ITEM
        sizes = listed.sum(axis=1)
        self._enforce(users, lists, self._shown[rows] * width + sizes)
        # Each user's subjects fill their next screens, without gaps.
        offsets = (rows * self.screens + self._shown[rows]) * width - (sizes.cumsum() - sizes)
        places = np.arange(sizes.sum()) + offsets.repeat(sizes)
        self._subjects.ravel()[places] = lists[listed]
        screens = places if width == 1 else places[places % width == 0] // width
        shown = self._subjects.reshape(-1, width)[screens]
        filled = -(-sizes // width)
        asked = users.repeat(filled)
        self._values.reshape(-1, width)[screens] = self._respond(asked, shown)
        self._shown[rows] += filled
        self.excluded = self.excluded.joined(Ragged.of_lists(lists, users, self.known.n_users))
        values = np.full(lists.shape, np.nan, np.float32)
        values[listed] = self._values.ravel()[places]
        return values

    def shown(self, users: IndexArray) -> Int64Array:
        """How many screens each has been shown in this stage."""
        return self._shown[self._rows(users)]

    @property
    def responses(self) -> Responses:
        """This stage's so far. Screens that a user has not been shown are blank."""
        return Responses(self.kind, self.users, self._subjects.copy(), self._values.copy())

    @property
    def log(self) -> ResponseLog:
        """This round's responses so far."""
        screens = int(self._shown.max(initial=0))
        return self.earlier + ResponseLog((self.responses.first(screens),) if screens else ())

    def response_about(
        self, users: IndexArray, subjects: IndexArray, stages_back: int
    ) -> Float32Array:
        """What `users[n]` said about `subjects[n]` in a stage, or else their known rating."""
        part = self.earlier.parts[-stages_back] if stages_back else None
        shown, values = (part.subjects, part.values) if part else (self._subjects, self._values)
        rows = self._rows(users)
        about = shown[rows] == subjects[:, None, None]
        said = np.fmax.reduce(np.where(about, values[rows], np.float32(np.nan)), axis=(1, 2))
        if (part.kind if part else self.kind).about == "tags":
            return np.asarray(said)
        return np.asarray(np.fmax(said, self.known.lookup(users, subjects[:, None].copy())[:, 0]))

    def rehearsal(self, users: IndexArray, count: int) -> "View":
        """A view in which nobody answers, and whose questions do not count."""
        view = replace(
            self,
            users=np.sort(users),
            screens=-(-count // self.kind.width),
            winners=[],
            _respond=lambda _, screens: np.full(screens.shape, np.nan, np.float32),
        )
        view.catalogue = self.catalogue
        return view

    def _rows(self, users: IndexArray) -> Int64Array:
        rows = self.users.searchsorted(users)
        if len(users) and not np.array_equal(np.append(self.users, -1)[rows], users):
            raise BrokenRule("it asked a user who is not active")
        return rows

    def _enforce(self, users: IndexArray, lists: IndexArray, totals: Int64Array) -> None:
        listed, rising = lists[lists != NO_ITEM], np.sort(lists, axis=1)
        if np.bincount(users).max(initial=0) > 1:
            raise BrokenRule("it gave one user two lists at once")
        if totals.max(initial=0) > (most := self.screens * self.kind.width):
            raise BrokenRule(
                f"it asked a user about {totals.max()} {self.kind.about}, of {most} allowed"
            )
        out_of_range = (listed < 0) | (listed >= len(self.catalogue))
        if out_of_range.any() or not self.catalogue[listed].all():
            raise BrokenRule(f"it asked about {self.kind.about} that are not in the catalogue")
        repeated = (rising[:, 1:] == rising[:, :-1]) & (rising[:, 1:] != NO_ITEM)
        if repeated.any() or (self.excluded.locate(users, lists, len(self.catalogue)) >= 0).any():
            raise BrokenRule("it asked a user what is known, or was asked already")
