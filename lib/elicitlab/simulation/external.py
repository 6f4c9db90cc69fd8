"""Requests to a team's own code, and its answers as arrays."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
import polars as pl

from elicitlab.api import TurnInfo
from elicitlab.arrays import BoolArray, Float32Array, IndexArray, indices_of
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.models.base import Stored
from elicitlab.questions import ResponseLog
from elicitlab.seeds import derive
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.tables import response_table
from elicitlab.simulation.unit import Unit
from elicitlab.strategies import View
from elicitlab.turns import Answer, Turn
from elicitlab.turns.turn import positions

T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """A turn whose tables are not made yet. When the unit goes on, `key` finds its answer."""

    key: str
    info: TurnInfo
    tables: Mapping[str, Callable[[], pl.DataFrame]]
    """How to make each of `Turn.TABLES`."""
    same_data_as: str | None = None
    """The key of an earlier request that has the same `Turn.TRAINING_TABLES`."""

    def turn(self, names: Iterable[str] = Turn.TABLES) -> Turn:
        return Turn(self.info, {name: self.tables[name]() for name in names})


Pausable: TypeAlias = Generator[Request | None, Answer | None, T]
"""Work that may yield a request, and is then sent the answer."""


@dataclass(frozen=True, eq=False)
class ExternalCode:
    unit: Unit
    known: KnownRatings

    def questions(
        self, name: str, view: View, count: int, screen: int | None = None
    ) -> Pausable[Ragged]:
        """Each user's list. With `screen`, it is for that one screen of an adaptive interview."""
        population, kind = self.known.scenario.population, view.kind
        subjects = pl.Series("item", population.features.names, pl.String)
        subjects = subjects if kind.about == "tags" else population.item_ids

        def asked() -> pl.DataFrame:
            users, shown = view.excluded.owners, view.excluded.members
            if kind.about == "items":  # each row begins with the known items, which the turn has
                ends_of_known = view.excluded.starts[:-1] + view.known.sizes
                later = np.arange(len(users)) >= ends_of_known[users]
                users, shown = users[later], shown[later]
            return pl.DataFrame([population.user_ids.gather(users), subjects.gather(shown)])

        key = f"questions-{view.round}-{len(view.earlier.parts)}-{count}-{name}"
        info = self._info(
            name, "questions", view.round, questions=count, kind=kind.kind, shown=kind.width
        )
        if screen:
            info = info.model_copy(update={"screen": screen, "screens": view.screens})
        tables = self._tables(view.round - 1, self.known.mask(view.round - 1), view.users, view.log)
        first = f"1-{key}" if screen and screen > 1 else None
        answer = yield Request(f"{screen}-{key}", info, tables | {"asked": asked}, first)
        return self._lists(answer, subjects)

    def train(
        self, step: int, training: TrainingData, version: int, with_elicited: bool
    ) -> Pausable[Stored]:
        """The team's factors or lists, from what is known at a step."""
        scenario = self.known.scenario
        mask = self.known.mask(step) if with_elicited else scenario.arrives <= step
        if "scores" not in self.unit.recommender.offers():
            served = scenario.active(step) | (not scenario.is_signup)
            return (
                yield from self._recommend(f"model-{version}", step, mask, served, ResponseLog())
            )
        tables = self._tables(step, mask, indices_of(training.known.sizes > 0), ResponseLog())
        info = self._info(self.unit.recommender.label, "factors", step)
        answer = yield Request(f"model-{version}", info, tables)
        assert answer and answer.user_factors and answer.item_factors
        return [
            _matrix(answer.user_factors, scenario.population.user_ids),
            _matrix(answer.item_factors, scenario.population.item_ids),
        ]

    def fold_in(self, step: int, log: ResponseLog, users: BoolArray) -> Pausable[Stored]:
        """New lists for the users who were asked."""
        # A tap says that an item is liked, and must not give away its rating.
        rated = all(part.kind.kind == "rate" for part in log)
        mask = self.known.mask(step) if rated else self.known.scenario.arrives <= step
        return (yield from self._recommend(f"fold-in-{step}", step, mask, users, log))

    def _recommend(
        self, key: str, step: int, mask: BoolArray, users: BoolArray, log: ResponseLog
    ) -> Pausable[Stored]:
        scenario = self.known.scenario
        tables = self._tables(step, mask, indices_of(users), log)

        def with_depth() -> pl.DataFrame:
            # `learning` strikes a user's hidden items from the list, so it must be longer than the
            # cutoff. It is as long for everyone: its length would tell who rates much in future.
            known, catalogue = self.known.ratings.where(mask), scenario.catalogue(step)
            available = catalogue.sum() - known.sum_by_user(catalogue[known.items] * 1.0)
            depth = np.minimum(5 * self.unit.cutoff + 200, available[users]).astype(np.int64)
            return tables["users"]().with_columns(depth=depth)

        info = self._info(self.unit.recommender.label, "lists", step)
        answer = yield Request(key, info, tables | {"users": with_depth})
        return list(self._lists(answer, scenario.population.item_ids))

    def _info(
        self, name: str, wants: Literal["questions", "factors", "lists"], round: int, **more: Any
    ) -> TurnInfo:
        unit, seed = self.unit, derive(self.unit.shared_seed, "turn") % 2**31
        return TurnInfo(
            name=name,
            wants=wants,
            repeat=unit.repeat,
            fold=unit.fold,
            round=round,
            seed=seed,
            **more,
        )

    def _tables(
        self, step: int, mask: BoolArray, users: IndexArray, log: ResponseLog
    ) -> dict[str, Callable[[], pl.DataFrame]]:
        scenario, population = self.known.scenario, self.known.scenario.population
        return {
            "known": lambda: self._known(mask),
            "items": lambda: population.items.filter(scenario.catalogue(step)),
            "attributes": lambda: population.users.select("user", *self.unit.attributes).head(
                len(population.users) * bool(self.unit.attributes)
            ),
            "asked": lambda: population.pairs(users[:0], users[:0]),
            "responses": lambda: response_table(population, log, self.unit.relevant_above),
            "users": lambda: population.user_ids.gather(users).to_frame(),
        }

    def _known(self, mask: BoolArray) -> pl.DataFrame:
        scenario, places = self.known.scenario, np.flatnonzero(mask)
        population = scenario.population
        table = population.pairs(population.ratings.users[places], population.ratings.items[places])
        table = table.with_columns(rating=population.written[places])
        if population.times is None:
            return table
        times = population.times
        if scenario.calendar:  # an answer is dated when it was given; its own date may lie ahead
            early, times = self.known.steps < scenario.arrives[self.known.places], times.copy()
            times[self.known.places[early]] = scenario.calendar.start_of(self.known.steps[early])
        return table.with_columns(timestamp=times[places])

    def _lists(self, answer: Answer | None, subjects: pl.Series) -> Ragged:
        assert answer is not None
        population, pairs = self.known.scenario.population, answer.pairs()
        users = positions(pairs["user"], population.user_ids)
        listed = positions(pairs["item"], subjects)
        starts = starts_of(np.bincount(users, minlength=population.ratings.n_users))
        return Ragged(starts, listed[np.argsort(users, kind="stable")])


def _matrix(vectors: dict[str, list[float]], ids: pl.Series) -> Float32Array:
    """A row is NaN if the answer left it out."""
    given = np.array(list(vectors.values()), np.float32)
    whole = np.full((len(ids), given.shape[1]), np.nan, np.float32)
    whole[positions(pl.Series(list(vectors)), ids)] = given
    return whole
