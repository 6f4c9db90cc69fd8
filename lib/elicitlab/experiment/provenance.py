"""The data that an export's questions were fitted on. A test on that data would flatter them."""

import math
from hashlib import shake_128

import numpy as np
import polars as pl

from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.errors import Refusal
from elicitlab.protocols import Protocol, Scenario
from elicitlab.protocols.per_user import PerUserSplit
from elicitlab.protocols.signup import MOST_FOLDS, NewItems, Signup
from elicitlab.questionnaire import SKETCH_SIZE, FittedOn
from elicitlab.simulation.unit import Unit
from elicitlab.strategies.fixed import Fixed, Replay

_MOST_FITTED_SHARE = 0.05
"""Of the test ratings."""
_SAME_USERS = 4 / math.sqrt(SKETCH_SIZE)
"""The least cosine of two sketches: four standard deviations of that of unrelated users."""


def fitted_on(unit: Unit, population: Population) -> list[FittedOn]:
    """For the export of a unit. Questions that its spec gave were not fitted on its data."""
    strategies = [stage.strategy for stage in unit.stages]
    files = [each.file for each in strategies if isinstance(each, Replay)]
    sources = [source for file in files for source in file.fitted_on]
    if not all(isinstance(each, Fixed | Replay) for each in strategies):
        users, times = _sketch(population.user_ids), population.times
        # Not the very last, which may be a stray date.
        until = None if times is None else int(np.quantile(times, 0.999, method="lower"))
        sources.append(FittedOn(dataset_hash=unit.dataset_hash, users=users, until=until))
    return list(dict.fromkeys(sources))


def check_unseen(strategy: Fixed, dataset: Dataset, protocol: Protocol, scenario: Scenario) -> None:
    """Refuse a file that was fitted on the scenario's test ratings."""
    if strategy.file is None:
        return
    subjects, file = protocol.subjects, f"the file of {strategy.label!r}"
    if any(source.dataset_hash == dataset.hash for source in strategy.file.fitted_on):
        raise Refusal(
            f"{file} was fitted on this very dataset, so its gain would be too high; test it "
            "on newer data, or name the strategy that made it instead"
        )
    # `min_ratings` may keep too few users to be recognised, so all the dataset's are tried too.
    everyone = dataset.users["user"] if subjects == "users" else dataset.items["item"]
    sketches = _sketch(scenario.population.user_ids), _sketch(everyone)
    ends = [
        source.until
        for source in strategy.file.fitted_on
        if any(_cosine(source.users, sketch) >= _SAME_USERS for sketch in sketches)
    ]
    if not ends:
        return

    cause = f"{file} was fitted on these same {subjects}"
    remedy = f"test it on other {subjects}, or name the strategy that made it instead"
    if (times := scenario.population.times) is not None and None not in ends:
        until = max(end for end in ends if end is not None)
        share = np.mean(times[scenario.tested <= scenario.rounds] <= until)
        if share <= _MOST_FITTED_SHARE:
            return
        cause += (
            f" up to {np.datetime64(until, 's').astype('datetime64[D]')}, and so on "
            f"{share:.1%} of the test ratings (the limit is {_MOST_FITTED_SHARE:.0%})"
        )
        remedy = _test_on_later(until, dataset, protocol) or remedy
    raise Refusal(
        f"{cause}, so its gain would be too high; {remedy}. If only their ids are the same, "
        "remove the file's `fitted_on`"
    )


def _test_on_later(until: int, dataset: Dataset, protocol: Protocol) -> str | None:
    """How to test only on those who joined after `until`, if they are enough for a fold."""
    cold_start = NewItems if protocol.subjects == "items" else Signup
    min_ratings = protocol.min_ratings if isinstance(protocol, PerUserSplit) else 2
    joined = cold_start(min_ratings=min_ratings).population(dataset).joined
    later = int((joined > until).sum())
    if later * MOST_FOLDS < len(joined):
        return None
    return (
        f"test it on the {protocol.subjects} that came since, with `protocol: {{type: "
        f"{cold_start.kind}, split: time, folds: {max(math.ceil(len(joined) / later), 2)}, "
        f"min_ratings: {min_ratings}}}`"
    )


def _sketch(ids: pl.Series) -> tuple[int, ...]:
    """Each bit of the ids' hashes, as ±1, summed over the users. It names none of them."""
    size = SKETCH_SIZE // 8
    joined = b"".join(shake_128(id.encode()).digest(size) for id in ids)
    hashes = np.frombuffer(joined, np.uint8).reshape(-1, size)
    ones = np.concatenate([np.count_nonzero(hashes & 1 << bit, axis=0) for bit in range(8)])
    return tuple(2 * int(count) - len(hashes) for count in ones)


def _cosine(one: tuple[int, ...], other: tuple[int, ...]) -> float:
    """About the users that both have, over the geometric mean of their numbers."""
    return float(np.dot(one, other)) / (math.hypot(*one) * math.hypot(*other) or 1)
