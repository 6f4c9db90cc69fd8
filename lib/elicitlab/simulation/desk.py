"""Where the engine meets a team's own code: it makes turns, and reads their answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from elicitlab.arrays import Float32Array, IndexArray, Int64Array
from elicitlab.data.knowledge import extent
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.seeds import derive
from elicitlab.simulation.ledger import Ledger
from elicitlab.simulation.unit import Unit
from elicitlab.turns import Answer, Turn, TurnInfo
from elicitlab.turns.turn import positions


class Unanswered(Exception):
    def __init__(self, key: str, turn: Turn) -> None:
        self.key, self.turn = key, turn


@dataclass(eq=False)
class Desk:
    """Stands at the end of `round`. A unit that goes on asks again, and finds the answer by key."""

    unit: Unit
    ledger: Ledger
    round: int
    answers: Callable[[str], bytes | None]
    _asked: int = 0

    def questions(self, name: str, users: IndexArray, count: int, barred: Ragged) -> IndexArray:
        def turn() -> Turn:
            # Each row of `barred` begins with the known items, which the turn has already.
            owners, known = barred.owners, self.ledger.known(self.round)
            asked = np.arange(len(owners)) >= (barred.starts[:-1] + known.sizes)[owners]
            table = self._pairs(owners[asked], barred.members[asked])
            return self._turn(name, "questions", self._users(np.sort(users)), table, count)

        if not len(users):
            return np.empty((0, count), np.int32)
        self._asked += 1
        answer = self._answer(f"questions-{self.round + 1}-{self._asked}", turn)
        return self._as_ragged(answer).to_lists(users, count)

    def factors(self, name: str) -> tuple[Float32Array, Float32Array]:
        """A row is NaN if the answer left it out."""
        known, population = self.ledger.known(self.round), self.ledger.scenario.population
        users = self._users(np.flatnonzero(known.sizes))
        answer = self._answer(self._model_key(known), lambda: self._turn(name, "factors", users))

        def matrix(vectors: dict[str, list[float]] | None, ids: pl.Series) -> Float32Array:
            assert vectors is not None
            given = np.array(list(vectors.values()), np.float32)
            whole = np.full((len(ids), given.shape[1]), np.nan, np.float32)
            whole[positions(pl.Series(list(vectors)), ids)] = given
            return whole

        return (
            matrix(answer.user_factors, population.user_ids),
            matrix(answer.item_factors, population.item_ids),
        )

    def lists(self, name: str) -> Ragged:
        known, catalogue = self.ledger.known(self.round), self.ledger.scenario.catalogue(self.round)
        # A list must outlast every rated item that `learning` strikes from it. Rounding up keeps
        # their exact number from the team.
        unknown = 2 ** np.ceil(np.log2(np.maximum(self.ledger.ratings.sizes - known.sizes, 1)))
        available = np.count_nonzero(catalogue) - known.sum_by_user(catalogue[known.items] * 1.0)
        depth = np.minimum(self.unit.cutoff + unknown, available).astype(np.int64)
        raters = np.flatnonzero(known.sizes)
        users = self._users(raters).with_columns(depth=depth[raters])
        answer = self._answer(self._model_key(known), lambda: self._turn(name, "lists", users))
        return self._as_ragged(answer)

    def _model_key(self, known: Ratings) -> str:
        return f"model-{extent(len(known), self.ledger.scenario.catalogue(self.round))}"

    def _answer(self, key: str, turn: Callable[[], Turn]) -> Answer:
        if (stored := self.answers(key)) is None:
            raise Unanswered(key, turn())
        return Answer.model_validate_json(stored)

    def _turn(
        self,
        name: str,
        wants: Literal["questions", "factors", "lists"],
        users: pl.DataFrame,
        asked: pl.DataFrame | None = None,
        count: int | None = None,
    ) -> Turn:
        scenario, known = self.ledger.scenario, self._known()
        info = TurnInfo(
            name=name,
            wants=wants,
            repeat=self.unit.repeat,
            round=self.round + (wants == "questions"),
            seed=derive(self.unit.shared_seed, "turn") % 2**31,
            questions=count,
        )
        items = scenario.population.items.filter(scenario.catalogue(self.round))
        asked = known.select("user", "item").clear() if asked is None else asked
        return Turn(info, {"known": known, "items": items, "asked": asked, "users": users})

    def _known(self) -> pl.DataFrame:
        scenario, since = self.ledger.scenario, self.ledger.known_since
        population, known = scenario.population, np.flatnonzero(since <= self.round)
        table = self._pairs(population.ratings.users[known], population.ratings.items[known])
        table = table.with_columns(rating=population.written[known])
        if population.times is None:
            return table
        times = population.times[known]
        if scenario.calendar:  # an answer is dated when it was given; its own date may lie ahead
            elicited = since[known] < scenario.arrives[known]
            times = np.where(elicited, scenario.calendar.start_of(since[known]), times)
        return table.with_columns(timestamp=times)

    def _users(self, users: IndexArray | Int64Array) -> pl.DataFrame:
        return self.ledger.scenario.population.user_ids.gather(users).to_frame()

    def _pairs(self, users: IndexArray, items: IndexArray) -> pl.DataFrame:
        return self.ledger.scenario.population.pairs(users, items)

    def _as_ragged(self, answer: Answer) -> Ragged:
        population, pairs = self.ledger.scenario.population, answer.pairs()
        users = positions(pairs["user"], population.user_ids)
        items = positions(pairs["item"], population.item_ids)
        starts = starts_of(np.bincount(users, minlength=population.ratings.n_users))
        return Ragged(starts, items[np.argsort(users, kind="stable")])
