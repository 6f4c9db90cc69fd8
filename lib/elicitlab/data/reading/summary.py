"""What is in a dataset, in a few figures."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from elicitlab.data.dataset import Dataset
from elicitlab.data.reading.record import Attribute, Bin, ProfileSizes

_BINS = 21  # one for each half step from 0 to 10
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def summarise(dataset: Dataset) -> dict[str, Any]:
    """The fields of a `Reading` that follow from the dataset alone."""
    sizes = dataset.ratings["user"].unique_counts().to_numpy()
    features = dataset.items["features"]
    span = None
    if dataset.has_times:
        times = dataset.ratings["timestamp"].to_numpy()
        span = [_EPOCH + timedelta(seconds=int(time)) for time in (times.min(), times.max())]
    return {
        "users": dataset.users.height,
        "items": dataset.items.height,
        "ratings": dataset.ratings.height,
        "scale": dataset.scale,
        "feedback": dataset.feedback,
        "histogram": _histogram(dataset),
        "time_span": span,
        "profile_sizes": ProfileSizes(
            min=sizes.min(), median=np.median(sizes), mean=sizes.mean(), max=sizes.max()
        ),
        "features": features.explode().drop_nulls().n_unique(),
        "share_with_features": (features.list.len() > 0).mean(),
        "attributes": [_attribute(column) for column in dataset.users.drop("user")],
    }


def _attribute(column: pl.Series) -> Attribute:
    return Attribute(
        name=column.name,
        kind="category" if column.dtype == pl.String else "quantity",
        distinct=column.drop_nulls().n_unique(),
        missing=column.null_count(),
    )


def _histogram(dataset: Dataset) -> list[Bin]:
    counts = dataset.ratings.lazy().group_by("rating").len().collect(engine="streaming")
    rating = key = pl.col("rating")
    if counts.height > _BINS:
        key = rating.log(2) if dataset.feedback == "implicit" else rating
        key = ((key - key.min()) / (key.max() - key.min()) * 10).floor().clip(0, 9)
    bins = counts.group_by(key).agg(low=rating.min(), high=rating.max(), count=pl.sum("len"))
    return [Bin(**row) for row in bins.drop("rating").sort("low").to_dicts()]
