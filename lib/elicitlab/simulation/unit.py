"""A unit of work, which names all that its outcome depends on."""

import hashlib
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from elicitlab.arrays import BoolArray, IndexArray
from elicitlab.components import Parameters
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.models import AnyRecommender
from elicitlab.protocols import AnyProtocol, Protocol, Scenario
from elicitlab.questions.behaviour import Behaviour
from elicitlab.questions.kinds import Tags
from elicitlab.seeds import derive, stream
from elicitlab.spec import Segments, Update
from elicitlab.strategies import AnyStrategy, Stage

ENGINE_VERSION = "2"
"""Raise it with any change that moves a figure: it guards reused units and gates' references."""

Split: TypeAlias = tuple[Protocol, int, int, int, int | None]
"""All that a unit's `Scenario` depends on, but the dataset."""


class Unit(Parameters):
    """One arm in one fold of one repeat, or in one inner split of that fold's tuning."""

    engine_version: str
    dataset_hash: str
    protocol: AnyProtocol
    recommender: AnyRecommender
    seed: int
    repeat: int
    fold: int = 0
    tuning_split: int | None = None
    cutoff: int
    relevant_above: float | None
    metrics: tuple[str, ...]
    segments: Segments

    # The baseline has the defaults of these, and so serves all arms.
    strategy: AnyStrategy | None = None
    questions: int = 0
    update: Update = "retrain"
    behaviour: Behaviour = Behaviour()
    tag_noise: float | None = None
    """In place of the spec's, to see whether a finding depends on it."""

    @cached_property
    def key(self) -> str:
        """Units with the same key have the same outcome, unless they are `external`.

        Defaults are left out, so that a new parameter changes no key.
        """
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    @property
    def external(self) -> bool:
        """Whether a team's own code takes part, which may change between experiments."""
        parts = [self.recommender, *(self.strategy.parts() if self.strategy else ())]
        return any(part.external for part in parts)

    @cached_property
    def baseline(self) -> "Unit | None":
        """The unit that must have finished before this one can run."""
        if self.strategy is None:
            return None
        own = "strategy", "questions", "update", "behaviour", "tag_noise"
        return self.changed(**{name: Unit.model_fields[name].default for name in own})

    def changed(self, **changes: object) -> "Unit":
        fields = {name: getattr(self, name) for name in Unit.model_fields}
        return Unit.model_construct(None, **{**fields, **changes})

    @property
    def stages(self) -> list[Stage]:
        """The interview of one round. The baseline has none."""
        stages = self.strategy.stages(self.questions) if self.strategy else []
        return [
            stage._replace(kind=stage.kind.model_copy(update={"noise": self.tag_noise}))
            if isinstance(stage.kind, Tags) and self.tag_noise is not None
            else stage
            for stage in stages
        ]

    @property
    def screens(self) -> int:
        return sum(stage.screens for stage in self.stages)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The columns of the users file that its parts name."""
        parts = [self.segments, self.recommender, *(self.strategy.parts() if self.strategy else ())]
        return tuple(sorted({name for part in parts for name in getattr(part, "attributes", ())}))

    @property
    def shared_seed(self) -> int:
        """For what all arms of the repeat have in common."""
        return derive(self.seed, self.repeat, self.tuning_split)

    @property
    def split(self) -> Split:
        return self.protocol, self.seed, self.repeat, self.fold, self.tuning_split

    def scenario(self, dataset: Dataset) -> Scenario:
        if (scenario := _SCENARIOS.get(key := (dataset, self.split))) is None:
            for old in list(_SCENARIOS)[:-1]:
                _SCENARIOS.pop(old, None)
            scenario = _SCENARIOS.setdefault(key, _scenario(*key))
        return scenario

    def ties(self, population: Population) -> IndexArray:
        """Each item's place in the order that settles equal scores."""
        return _ties(self.shared_seed, len(population.items))

    def training_data(
        self, population: Population, known: Ratings, catalogue: BoolArray
    ) -> TrainingData:
        return TrainingData(
            known,
            population.threshold(self.relevant_above),
            population.item_ids,
            population.features,
            {
                name: population.attribute(name)
                for name in getattr(self.recommender, "attributes", ())
            },
            population.scale,
            catalogue,
            self.ties(population),
            derive(self.shared_seed, "models"),
            self.protocol.hide,
        )


@lru_cache(maxsize=4)
def _ties(seed: int, items: int) -> IndexArray:
    return stream(seed, "ties").permutation(items).astype(np.int32)


@lru_cache(maxsize=2)
def population_of(dataset: Dataset, protocol: Protocol) -> Population:
    return protocol.population(dataset)


_SCENARIOS: dict[tuple[Dataset, Split], Scenario] = {}
"""The last two that were made. A split's units run close together, and share its scenario with all
that is derived from it. The next split's baseline runs among them, so the oldest is dropped, and
not the one that has been idle longest."""


def _scenario(dataset: Dataset, split: Split) -> Scenario:
    protocol, seed, repeat, fold, tuning_split = split
    outer = protocol.scenario(population_of(dataset, protocol), derive(seed, repeat, None), fold)
    if tuning_split is None:
        return outer
    return protocol.validation(outer, derive(seed, repeat, tuning_split))
