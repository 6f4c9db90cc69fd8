"""What a strategy is given in one round: what is known, and a way to ask."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray
from elicitlab.data.knowledge import Knowledge
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.ranking import Scores, top_scored, top_shared
from elicitlab.models import Model
from elicitlab.seeds import stream

T = TypeVar("T")


@dataclass(eq=False)
class View:
    """`knowledge` and `model` stay as they were when the round began; answers come from `ask`."""

    knowledge: Knowledge
    round: int
    predicts_ratings: bool
    barred: Ragged
    """What each user may not be asked: what is known, and what was asked already."""
    questions: Ragged
    """What each user has been asked in this round, in order."""
    _model: Callable[[], Model]
    _hear: Callable[[IndexArray, IndexArray], Float32Array]
    winners: list[str] = field(default_factory=list)
    """A strategy that picks one of its members adds the name here, for the results."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def known(self) -> Ratings:
        return self.knowledge.known

    @property
    def model(self) -> Model:
        """The experiment's recommender, trained on what is known."""
        return self._model()

    def stream(self, *purpose: str | int) -> np.random.Generator:
        return stream(self.knowledge.seed, "strategy", self.round, *purpose)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something at most once in this round, whichever member needs it."""
        if key not in self._shared:
            self._shared[key] = compute()
        result: T = self._shared[key]
        return result

    def best(self, scores: Float64Array | Scores, users: IndexArray, count: int) -> IndexArray:
        """For each user, the highest-scored items that may be asked."""
        catalogue, ties = self.knowledge.catalogue, self.knowledge.ties
        if isinstance(scores, np.ndarray):
            return top_shared(scores, users, count, self.barred, catalogue, ties)
        (lists,) = top_scored(scores, users, count, [self.barred], catalogue, ties)
        return np.asarray(lists)

    def ask(self, users: IndexArray, lists: IndexArray) -> Float32Array:
        """Put one list of questions to each user. Gives each answer, or NaN for none."""
        asked = Ragged.of_lists(lists, users, self.known.n_users)
        self.questions, self.barred = self.questions.joined(asked), self.barred.joined(asked)
        return self._hear(users, lists)

    def answers(self, users: IndexArray) -> Ratings:
        """What these users have answered in this round."""
        lists = self.questions.to_lists(users, int(self.questions.sizes.max()))
        heard = self._hear(users, lists)
        return self.known.of_lists(users, lists, heard)

    def rehearsal(self) -> "View":
        """A view in which nobody answers, and whose questions do not count."""
        return replace(
            self,
            questions=Ragged.empty(self.known.n_users),
            winners=[],
            _hear=lambda _, lists: np.full(lists.shape, np.nan, np.float32),
        )
