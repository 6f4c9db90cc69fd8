from dataclasses import dataclass
from functools import cached_property

from elicitlab.arrays import Float64Array
from elicitlab.results import SHARED_GROUPS, Arm
from elicitlab.simulation.records import Figures, Outcome

_SHARED = slice(len(SHARED_GROUPS))


@dataclass(frozen=True)
class Run:
    """One arm's outcomes, by repeat."""

    arm: Arm
    outcomes: list[Outcome]

    @cached_property
    def headline(self) -> Figures:
        """By repeat, group, segment, effect and metric."""
        return Figures.stack([outcome.headline for outcome in self.outcomes])

    @cached_property
    def curve(self) -> Figures:
        """By repeat, round, group, effect and metric."""
        return Figures.stack([outcome.curve for outcome in self.outcomes])

    @property
    def rounds(self) -> int:
        return len(self.outcomes[0].winners)

    @property
    def shared(self) -> tuple[Float64Array, Float64Array]:
        """The headline's values and baselines, by repeat, shared group, effect and metric."""
        return self.headline.value[:, _SHARED, 0], self.headline.baseline[:, _SHARED, 0]

    @property
    def shared_curve(self) -> Float64Array:
        """The values by repeat, round from 1, shared group, effect and metric."""
        return self.curve.value[:, 1:, _SHARED]
