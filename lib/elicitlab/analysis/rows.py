"""Each arm against its own baseline."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from elicitlab.analysis.arms import HEADLINE, MEASURED, SHARED, WHOLE, ArmResults, Samples
from elicitlab.analysis.statistics import change, mean, or_none, overall
from elicitlab.results import Row, Sample, Segment

FEWEST_SHOWN = 5
"""An attribute's segment with fewer users in a group gets no figures, lest they show one person."""

_ROWS = TypeAdapter(list[Row])


def rows(results: ArmResults, segments: Sequence[Segment]) -> list[Row]:
    """The headline, less the segments that nobody is in, and then each of several steps."""
    samples = _masked(results.samples.where(MEASURED), segments)
    baseline = overall(samples.baseline)
    changes = np.where(baseline == 0, np.nan, change(samples.value, samples.baseline))
    numbers = mean(samples.users), baseline, overall(samples.value), *changes
    names = "users", "baseline", "value", "change_pct", "ci_low", "ci_high", "p_value"
    table = samples.cells.with_columns(
        *(
            pl.Series(name, column, nan_to_null=True)
            for name, column in zip(names, numbers, strict=True)
        ),
        strategy=pl.lit(results.arm.name),
    )
    return _ROWS.validate_json(table.filter(WHOLE | (pl.col("users") > 0)).write_json())


def stored_samples(
    results: ArmResults, segments: Sequence[Segment], by_segment: pl.Expr
) -> Iterator[Sample]:
    """For whole groups, and then for the segments of the cells in `by_segment`."""
    headline = _masked(results.samples.where(HEADLINE, SHARED), segments)
    for part in headline.where(WHOLE), headline.where(~WHOLE, by_segment):
        for n, cell in enumerate(part.cells.drop("round").iter_rows(named=True)):
            values, baselines = part.value[:, n], part.baseline[:, n]
            if cell["segment"] is None or not np.isnan(values).all():
                batched = values.shape[1] > 1
                yield Sample(
                    **cell,
                    strategy=results.arm.name,
                    values=or_none(values.mean(axis=1)),
                    baselines=or_none(baselines.mean(axis=1)),
                    batches=list(map(or_none, values)) if batched else None,
                    baseline_batches=list(map(or_none, baselines)) if batched else None,
                )


def _masked(samples: Samples, segments: Sequence[Segment]) -> Samples:
    of_attributes = [segment.name for segment in segments if segment.is_attribute]
    named = samples.cells["segment"].is_in(of_attributes).fill_null(False).to_numpy()
    hidden = (named & (mean(samples.users) < FEWEST_SHOWN))[:, None]
    figures = (np.where(hidden, np.nan, each) for each in (samples.baseline, samples.value))
    return Samples(samples.cells, samples.users, *figures)
