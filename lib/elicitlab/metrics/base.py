"""The kinds of metric, and the decorators that register one."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from elicitlab.arrays import Float64Array, Int64Array
from elicitlab.components import Need
from elicitlab.metrics.lists import Lists, Selection
from elicitlab.resources import Resources, Sizes
from elicitlab.results import Family, MetricInfo

PerUser: TypeAlias = Callable[[Lists], Float64Array]
OfSelection: TypeAlias = Callable[[Lists, Selection], Float64Array]
OfCounts: TypeAlias = Callable[[Int64Array, int], float]
"""From how often each recommended item was recommended, rising, and the size of the catalogue."""


@dataclass(frozen=True)
class _Described:
    info: MetricInfo
    needs: tuple[Need, ...]

    @property
    def of_lists(self) -> bool:
        """Whether it judges recommendation lists, rather than predicted ratings."""
        return "predictions" not in self.needs

    def resources(self, sizes: Sizes) -> Resources:
        """Of measuring it once, under both effects."""
        if not self.of_lists:
            return Resources(50 * sizes.tests, 3e-8 * sizes.tests)
        entries = sizes.tested * sizes.cutoff
        if "features" not in self.needs:
            return Resources(60 * entries, 1e-8 * entries)
        others = sizes.cutoff + sizes.known / sizes.users
        return Resources(130 * entries, entries * (5e-8 + 5e-10 * others))


@dataclass(frozen=True)
class UserMetric(_Described):
    """A value for each user, NaN for one who is left out, and for a group their mean."""

    measure: PerUser
    by_rating: bool = False
    """Weigh users by their test ratings, so that a group's figure is a mean over ratings."""
    power: int = 1
    """Average this power of the users' values, and take the root."""


@dataclass(frozen=True)
class CatalogueMetric(_Described):
    """One value for a group, from how often each item was recommended to it."""

    measure: OfCounts
    power: ClassVar[int] = 1


Metric: TypeAlias = UserMetric | CatalogueMetric
METRICS: dict[str, Metric] = {}


def _info(function: Callable[..., object], family: Family, higher_is_better: bool) -> MetricInfo:
    return MetricInfo(
        name=function.__name__.rstrip("_"),
        description=" ".join(inspect.cleandoc(function.__doc__ or "").split()),
        family=family,
        higher_is_better=higher_is_better,
    )


def user_metric(
    family: Family, *needs: Need, higher: bool = True, by_rating: bool = False, power: int = 1
) -> Callable[[PerUser], PerUser]:
    def register(function: PerUser) -> PerUser:
        info = _info(function, family, higher)
        METRICS[info.name] = UserMetric(info, needs, function, by_rating, power)
        return function

    return register


def selection_metric(family: Family, *needs: Need) -> Callable[[OfSelection], OfSelection]:
    """Register two metrics: one of the list's hits, and one with the suffix `_all` of all of it."""

    def register(function: OfSelection) -> OfSelection:
        info = _info(function, family, higher_is_better=True)

        def add(suffix: str, remark: str, measure: PerUser) -> None:
            changes = {"name": info.name + suffix, "description": f"{info.description} {remark}"}
            METRICS[info.name + suffix] = UserMetric(
                info.model_copy(update=changes), needs, measure
            )

        add("", "Only hits count.", lambda lists: lists.if_relevant(function(lists, lists.hits)))
        add("_all", "Every listed item counts.", lambda lists: function(lists, lists.listed))
        return function

    return register


def catalogue_metric(*, higher: bool = True) -> Callable[[OfCounts], OfCounts]:
    def register(function: OfCounts) -> OfCounts:
        info = _info(function, "catalogue", higher)
        METRICS[info.name] = CatalogueMetric(info, (), function)
        return function

    return register
