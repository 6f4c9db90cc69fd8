"""A unit of work, which names all that its outcome depends on."""

import hashlib
from functools import cached_property, lru_cache

import numpy as np

from elicitlab.arrays import IndexArray
from elicitlab.components import Parameters
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.models import AnyRecommender
from elicitlab.protocols import AnyProtocol, Protocol, Scenario
from elicitlab.seeds import derive, stream
from elicitlab.spec import Segments
from elicitlab.strategies import AnyStrategy

ENGINE_VERSION = "1"
"""Raise it with any change that moves a figure: it guards reused units and gates' references."""


class Unit(Parameters):
    """One arm in one repeat, or in one `fold` of its tuning. The baseline has no strategy."""

    engine_version: str = ENGINE_VERSION
    dataset_hash: str
    protocol: AnyProtocol
    recommender: AnyRecommender
    seed: int
    repeat: int
    fold: int | None = None
    cutoff: int
    relevant_above: float | None
    metrics: tuple[str, ...]
    segments: Segments
    strategy: AnyStrategy | None = None
    questions: int = 0

    @cached_property
    def key(self) -> str:
        """Units with the same key have the same outcome, unless they are `external`."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()

    @property
    def external(self) -> bool:
        """Whether a team's own code takes part, which may change between experiments."""
        parts = [self.recommender, *(self.strategy.parts() if self.strategy else ())]
        return any(part.external for part in parts)

    @property
    def baseline(self) -> "Unit | None":
        """The unit that must have finished before this one can run."""
        return self.changed(strategy=None, questions=0) if self.strategy else None

    def changed(self, **changes: object) -> "Unit":
        fields = {name: getattr(self, name) for name in Unit.model_fields}
        return Unit.model_construct(None, **{**fields, **changes})

    @property
    def shared_seed(self) -> int:
        """For what all arms of the repeat or fold have in common."""
        return derive(self.seed, self.repeat, self.fold)

    def ties(self, population: Population) -> IndexArray:
        """Each item's place in the order that settles equal scores."""
        return stream(self.shared_seed, "ties").permutation(len(population.items)).astype(np.int32)

    def scenario(self, dataset: Dataset) -> Scenario:
        population = population_of(dataset, self.protocol)
        scenario = self.protocol.scenario(population, derive(self.seed, self.repeat, None))
        if self.fold is None:
            return scenario
        return self.protocol.validation(scenario, self.shared_seed)


@lru_cache(maxsize=2)
def population_of(dataset: Dataset, protocol: Protocol) -> Population:
    return protocol.population(dataset)
