"""All that happened in one repeat, as tables from which another tool can recompute the figures."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM
from elicitlab.data.dataset import Dataset
from elicitlab.metrics import UserMetric
from elicitlab.protocols import Scenario
from elicitlab.protocols.scenario import ALWAYS, NEVER, Rounds
from elicitlab.questions import ResponseLog, Responses
from elicitlab.results import EFFECTS
from elicitlab.simulation.evaluator import Evaluator
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.records import History, Interview, Observation
from elicitlab.simulation.tables import response_table
from elicitlab.simulation.unit import Unit

Tables = Iterator[tuple[str, pl.DataFrame]]

ROWS_AT_ONCE = 1 << 19


def audit(
    arms: Mapping[str, Sequence[Unit]],
    dataset: Dataset,
    repeat: int,
    history_of: Callable[[Unit], History],
) -> dict[str, pl.DataFrame]:
    """`audit_parts`, with each table whole."""
    parts: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for name, part in audit_parts(arms, dataset, repeat, history_of):
        parts[name].append(part)
    return {name: pl.concat(tables) for name, tables in parts.items()}


def audit_parts(
    arms: Mapping[str, Sequence[Unit]],
    dataset: Dataset,
    repeat: int,
    history_of: Callable[[Unit], History],
) -> Tables:
    """`split`, `items`, `questions`, `answers`, `responses`, `lists`, `predictions` and `values`.

    All but `items` begin with a `strategy` column, and in a sign-up with `fold`. The split stands
    under the baseline's name.
    """
    units = [(name, unit) for name, own in arms.items() for unit in own if unit.repeat == repeat]
    for name, unit in sorted(units, key=lambda each: (each[1].fold, each[1].strategy is not None)):
        scenario = unit.scenario(dataset)
        keys = {"strategy": pl.lit(name)}
        if scenario.is_signup:
            keys["fold"] = pl.lit(unit.fold)
        if unit.strategy is None:
            for start in range(0, len(scenario.arrives), ROWS_AT_ONCE):
                part = _split(scenario, slice(start, start + ROWS_AT_ONCE))
                yield "split", _with_first(part, **keys)
        for table, part in _arm(unit, scenario, *history_of(unit)):
            yield table, _with_first(part, **keys)
    yield "items", scenario.population.items.with_columns(listed_from=scenario.listed_from)


def _with_first(table: pl.DataFrame, **columns: pl.Expr) -> pl.DataFrame:
    return table.with_columns(**columns).select(*columns, *table.columns)


def _split(scenario: Scenario, some: slice) -> pl.DataFrame:
    population = scenario.population
    users, items = population.ratings.users[some], population.ratings.items[some]
    arrives, tested = scenario.arrives[some], scenario.tested[some]

    def rounds(of_ratings: Rounds) -> pl.Series:
        return pl.Series(of_ratings).replace([NEVER, ALWAYS], None)

    sets = pl.Series(["unused", "known", "hidden", "test"])
    set_of = np.select([arrives == 0, scenario.hidden[some], tested != NEVER], [1, 2, 3])
    return population.pairs(users, items).with_columns(
        rating=population.written[some],
        set=sets.gather(set_of),
        arrives_in=rounds(arrives),
        tested_in=rounds(tested),
        user_active_from=rounds(np.minimum(scenario.active_from, NEVER)[users]),
    )


def _arm(
    unit: Unit,
    scenario: Scenario,
    interviews: Sequence[Interview],
    observations: Sequence[Observation],
) -> Tables:
    known = KnownRatings(scenario, interviews)
    logs = ((n, some) for n, each in enumerate(interviews, 1) for some in _by_users(each.log))
    for round, log in logs:
        responses = response_table(scenario.population, log, unit.relevant_above)
        when = pl.col("screen").cast(pl.Int32) if scenario.is_signup else pl.lit(round)
        responses = _with_first(responses, round=when)
        yield "responses", responses
        yield "questions", responses.select("round", "user", "item")
        answers = responses.filter(pl.col("response") != "unknown")
        yield "answers", answers.select("round", "user", "item", "rating")
    for step, observation in enumerate(observations):
        if step or not unit.strategy:  # step 0 is the baseline's in every arm
            for name, table in _test(Evaluator.of(unit, scenario, step), observation, known, step):
                yield name, _with_first(table, round=pl.lit(step))


def _by_users(log: ResponseLog) -> Iterator[ResponseLog]:
    """The log, a few users at a time. All its stages have the same users."""
    users = max((len(part.users) for part in log), default=1)
    size = max(ROWS_AT_ONCE * users // (1 + sum(part.subjects.size for part in log)), 1)
    for start in range(0, max(users, 1), size):
        some = slice(start, start + size)
        parts = (Responses(p.kind, p.users[some], p.subjects[some], p.values[some]) for p in log)
        yield ResponseLog(tuple(parts))


def _test(evaluator: Evaluator, observation: Observation, known: KnownRatings, step: int) -> Tables:
    population, test_set = known.scenario.population, evaluator.test_set
    if len(observation.predicted):
        predicted = population.scale.from_stars(observation.predicted)
        pairs = population.pairs(test_set.ratings.users, test_set.ratings.items)
        yield "predictions", pairs.with_columns(predicted=predicted)
    values = evaluator.measure(observation, lambda: known.counted(step, evaluator.arrived))
    for effect, lists, by_metric in zip(EFFECTS, observation.lists, values, strict=True):
        rows, ranks = np.nonzero(lists != NO_ITEM)
        listed = population.pairs(test_set.users[rows], lists[rows, ranks])
        listed = listed.select(effect=pl.lit(effect), user="user", rank=ranks + 1, item="item")
        yield "lists", listed
        columns = {
            metric.info.name: pl.Series(column, nan_to_null=True)
            for metric, column in zip(evaluator.metrics, by_metric, strict=True)
            if isinstance(metric, UserMetric)
        }
        users = population.user_ids.gather(test_set.users).to_frame()
        yield "values", users.select(effect=pl.lit(effect), user="user", **columns)
