"""Which ratings one arm knows, and since when."""

from collections.abc import Sequence

import numpy as np

from elicitlab.arrays import BoolArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.metrics import Known
from elicitlab.protocols import Scenario
from elicitlab.questions import ResponseLog
from elicitlab.simulation.records import Interview


class KnownRatings:
    """Those that arrived by themselves, and those that the user rated or chose when asked."""

    def __init__(self, scenario: Scenario, interviews: Sequence[Interview] = ()) -> None:
        self.scenario, self.ratings = scenario, scenario.population.ratings
        self.log = ResponseLog()
        self.asked = Ragged.empty(self.ratings.n_users)
        """The items that each user has been shown."""
        self.places: Int64Array = np.empty(0, np.int64)
        """Of the elicited ratings among all ratings, in rising order."""
        self.steps: Int64Array = np.empty(0, np.int64)
        """When each of those was elicited."""
        self._users = self._items = np.empty(0, np.int32)
        self._rounds = 0
        self._latest: tuple[tuple[int, int], Ratings] | None = None
        for interview in interviews:
            self.add(interview.log)

    def add(self, log: ResponseLog) -> None:
        """The next round's responses."""
        self._rounds += 1
        raters, places, steps, screens_before = [self._users], [self.places], [self.steps], 0
        for part in log:
            if part.kind.about == "items":
                users, screens, items, _ = part.answers
                raters.append(users)
                places.append(self.ratings.locate(users, items[:, None])[:, 0])
                by_screen = screens.astype(np.int64) + screens_before + 1
                steps.append(
                    by_screen if self.scenario.is_signup else np.full_like(by_screen, self._rounds)
                )
                self.asked = self.asked.joined(part.shown(self.ratings.n_users))
            screens_before += part.screens
        order = np.argsort(np.concatenate(places), kind="stable")
        self._users = np.concatenate(raters)[order]
        self.places = np.concatenate(places)[order]
        self._items = self.ratings.items[self.places]
        self.steps = np.concatenate(steps)[order]
        self.log += log

    def responses(self, step: int) -> ResponseLog:
        """Up to a step of the latest round."""
        return self.log.first(step) if self.scenario.is_signup else self.log

    def mask(self, step: int) -> BoolArray:
        """For each of the population's ratings, whether it is known at a step."""
        known = self.scenario.arrives <= step
        known[self.places[self.steps <= step]] = True
        return known

    def at(self, step: int) -> Ratings:
        if not (self.steps <= step).any():
            return self.scenario.arrived(step)
        if self._latest is None or self._latest[0] != (step, len(self.places)):
            self._latest = (step, len(self.places)), self.ratings.where(self.mask(step))
        return self._latest[1]

    def counted(self, step: int, arrived: Ratings) -> Known:
        """The counts of what is known at a step: those of `arrived`, plus the elicited ratings."""
        added = np.flatnonzero((self.steps <= step) & (self.scenario.arrives[self.places] > step))
        items, users = self._items.take(added), self._users.take(added)
        return Known(
            arrived.popularity + np.bincount(items, minlength=arrived.n_items),
            arrived.sizes + np.bincount(users, minlength=arrived.n_users),
            lambda: self.at(step),
        )

    def elicited(self, step: int) -> Ragged:
        """Each user's items."""
        given = np.flatnonzero(self.steps <= step)
        counts = np.bincount(self._users.take(given), minlength=self.ratings.n_users)
        return Ragged(starts_of(counts), self._items.take(given))
