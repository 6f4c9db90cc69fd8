from abc import abstractmethod
from typing import Annotated, ClassVar

from elicitlab.components import Registry
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.protocols.realism import Realism
from elicitlab.protocols.scenario import Scenario
from elicitlab.questionnaire import Subjects
from elicitlab.resources import Resources, Sizes


class Protocol(Realism):
    subjects: ClassVar[Subjects] = "users"
    """What the rows of its population are."""
    default_repeats: ClassVar[int] = 10
    default_metrics: ClassVar[tuple[str, ...]] = ()
    """If the experiment can measure none of these, it measures all that it can."""
    bytes_per_rating: ClassVar[int] = 70

    @property
    def begins_empty(self) -> bool:
        """Whether the users who are asked have no known rating."""
        return False

    @property
    def serves_any_kind(self) -> bool:
        """Whether it allows other questions than `rate`, which need users to be asked only once."""
        return False

    @property
    def n_folds(self) -> int:
        """The scenarios in one repeat. Each has other active users."""
        return 1

    def default_recommender(self, implicit: bool) -> str:
        return "linear" if self.begins_empty else "als"

    def resources(self, sizes: Sizes) -> Resources:
        """Of the split, and of the ratings that each part of it selects."""
        return Resources(
            self.bytes_per_rating * sizes.ratings + 300 * (sizes.users + sizes.items),
            5e-8 * sizes.ratings,
        )

    @abstractmethod
    def population(self, dataset: Dataset) -> Population:
        """Apply the filters. Refuses, with a setting that would work, data that cannot be used."""

    @abstractmethod
    def scenario(self, population: Population, seed: int, fold: int = 0) -> Scenario: ...

    @abstractmethod
    def validation(self, scenario: Scenario, seed: int) -> Scenario:
        """A scenario for tuning, made of nothing but what `scenario` knows at its start."""


PROTOCOLS = Registry[Protocol]("protocol")
AnyProtocol = Annotated[Protocol, PROTOCOLS]

FEWEST_USERS = 10
"""With fewer, the groups of an experiment are single users or empty."""
