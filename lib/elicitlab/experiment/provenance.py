"""The data that an export's questions were fitted on. A test on that data would flatter them."""

import math
from hashlib import sha256

import numpy as np

from elicitlab.data.population import Population
from elicitlab.errors import Refusal
from elicitlab.protocols import Protocol, Scenario
from elicitlab.protocols.signup import MOST_FOLDS, NewItems, Signup
from elicitlab.questionnaire import SKETCH_SIZE, FittedOn
from elicitlab.simulation.unit import Unit
from elicitlab.strategies.fixed import Fixed, Replay

_MOST_FITTED_SHARE = 0.05
"""Of the test ratings."""
_SAME_USERS = 0.25
"""The least cosine of two sketches. Those of unrelated users give 0, give or take 1/16."""


def fitted_on(unit: Unit, population: Population) -> FittedOn | None:
    """For the export of a unit. Questions that its spec gave were not fitted on its data."""
    strategies = [stage.strategy for stage in unit.stages]
    if all(isinstance(each, Fixed | Replay) for each in strategies):
        earlier = (each.file.fitted_on for each in strategies if isinstance(each, Replay))
        return max(filter(None, earlier), key=lambda each: each.until or math.inf, default=None)
    times = population.times
    # Not the very last, which may be a stray date.
    until = None if times is None else int(np.quantile(times, 0.999, method="higher"))
    return FittedOn(users=_sketch(population), until=until)


def check_unseen(strategy: Fixed, scenario: Scenario, protocol: Protocol) -> None:
    """Refuse a file that was fitted on the scenario's test ratings."""
    fitted, population = strategy.file and strategy.file.fitted_on, scenario.population
    if not fitted or _cosine(fitted.users, _sketch(population)) < _SAME_USERS:
        return
    cold_start = NewItems if isinstance(protocol, NewItems) else Signup
    subjects = cold_start.subjects
    cause = f"the file of {strategy.label!r} was fitted on these same {subjects}"
    remedy = f"test it on other {subjects}, or name the strategy that made it instead"
    if population.times is not None and fitted.until is not None:
        share = np.mean(population.times[scenario.tested <= scenario.rounds] <= fitted.until)
        if share <= _MOST_FITTED_SHARE:
            return
        cause += (
            f" up to {np.datetime64(fitted.until, 's').astype('datetime64[D]')}, and so on "
            f"{share:.1%} of the test ratings (the limit is {_MOST_FITTED_SHARE:.0%})"
        )
        later = int((population.joined > fitted.until).sum())
        if later * MOST_FOLDS >= (total := population.ratings.n_users):
            remedy = (
                f"test it on the {subjects} that came since, with `protocol: {{type: "
                f"{cold_start.kind}, split: time, folds: {max(math.ceil(total / later), 2)}}}`"
            )
    raise Refusal(
        f"{cause}, so its gain would be too high; {remedy}. If only their ids are the same, "
        "remove the file's `fitted_on`"
    )


def _sketch(population: Population) -> list[int]:
    """Each bit of the ids' hashes, as ±1, summed over the users. It names none of them."""
    joined = b"".join(sha256(id.encode()).digest() for id in population.user_ids)
    hashes = np.frombuffer(joined, np.uint8).reshape(-1, SKETCH_SIZE // 8)
    ones = np.concatenate([np.count_nonzero(hashes & 1 << bit, axis=0) for bit in range(8)])
    return [2 * int(count) - len(hashes) for count in ones]


def _cosine(one: list[int], other: list[int]) -> float:
    return float(np.dot(one, other)) / (math.hypot(*one) * math.hypot(*other) or 1)
