"""A response log as a table with the uploaded ids, for turns and audits."""

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM
from elicitlab.data.population import Population
from elicitlab.questionnaire import RESPONSES
from elicitlab.questions import Rate, ResponseLog
from elicitlab.questions.responses import classify

_SCHEMA = pl.Schema(
    {"user": pl.String(), "screen": pl.Int64(), "kind": pl.String(), "item": pl.String()}
    | {"response": pl.String(), "rating": pl.Float64()}
)


def response_table(
    population: Population, log: ResponseLog, liked_above: float | None
) -> pl.DataFrame:
    """One row for each item or tag that was shown. Only a `rate` question has a `rating`."""
    tables, screens_before = [_SCHEMA.to_frame()], 0
    for part in log:
        shown = np.nonzero(part.subjects != NO_ITEM)
        users, subjects = part.users[shown[0]], part.subjects[shown]
        responses = classify(part.values[shown], population.threshold(liked_above))
        ratings = np.full(len(users), np.nan)
        if isinstance(part.kind, Rate):
            places = population.ratings.locate(users, subjects[:, None])[:, 0]
            ratings = np.where(responses > 0, population.written[places], np.nan)
        names = population.features.names if part.kind.about == "tags" else population.item_ids
        columns = {
            "user": population.user_ids.gather(users),
            "screen": screens_before + shown[1] + 1,
            "kind": pl.repeat(part.kind.kind, len(users), eager=True),
            "item": pl.Series(names).gather(subjects),
            "response": pl.Series(RESPONSES).gather(responses),
            "rating": pl.Series(ratings, nan_to_null=True),
        }
        tables.append(pl.DataFrame(columns, _SCHEMA))
        screens_before += part.screens
    return pl.concat(tables)
