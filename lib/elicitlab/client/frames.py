"""Tables for those who work in pandas."""

from typing import Any

import polars as pl


def to_pandas(frame: pl.DataFrame) -> Any:
    """A Polars frame as a pandas one. Unlike the frame's own method, it needs no pyarrow."""
    import pandas  # type: ignore[import-untyped]

    return pandas.DataFrame({column.name: column.to_numpy() for column in frame})
