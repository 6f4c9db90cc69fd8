"""The ratings file: from its table to a dataset."""

from dataclasses import replace

import polars as pl

from elicitlab.data.dataset import Dataset, Feedback
from elicitlab.data.reading import times, values
from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.events import Events
from elicitlab.data.reading.ids import IDS, check_not_stars
from elicitlab.data.reading.layout import rating_columns
from elicitlab.data.reading.record import FileReading
from elicitlab.data.reading.repeats import merge_repeats
from elicitlab.data.reading.rows import Rows
from elicitlab.data.reading.table import Table
from elicitlab.errors import Refusal


class RatingsReader:
    """`read` gives the dataset, and leaves in the attributes what it met on the way."""

    def __init__(self, table: Table, source: Source) -> None:
        self.options, self.note = source.options, source.note
        self.not_rated = self.dropped = self.repeats = 0
        columns, self.placed = rating_columns(table, source)
        self.names = {role: table.names[i] for role, i in columns.items()}
        self.events = None
        if "event" in columns:
            self.events = Events(self.names["event"], self.names.get("rating"), self.options)
            if self.events.are_ratings:
                del columns["rating"], self.names["rating"]
        self.rows, self.name = Rows(table, columns, source), self.names.get("rating")
        # Where the types of event give the values, only the whole file shows what they are.
        stated = self.name is not None or not self.events
        self.feedback = values.stated_feedback(self.name, self.options) if stated else None
        self.order: str | None = self.options.date_order
        at = columns.get("timestamp")
        if at is not None and not self.order and times.need_order(table.samples[at]):
            dates = Rows(table, {"timestamp": at}, source)
            self.order = times.proven_order(batch["timestamp"] for batch in dates)

    def read(self) -> tuple[Dataset, FileReading]:
        ids = [pl.col(role).cast(pl.Categorical(pl.Categories.random())) for role in IDS]
        batches = [self._parse(batch.with_columns(ids)) for batch in self.rows]
        if not sum(map(len, batches)):
            cause = self.rows.first_cause or "no row holds one"
            raise Refusal(f"no rating is left ({cause}); check the columns and the options")
        if "timestamp" in self.names:
            self._settle_times(batches)
        record = self.rows.record(_shown(pl.concat(batches, rechunk=False).head()))
        feedback, scale = self._feedback(pl.concat(batches, rechunk=False)["rating"])
        if feedback == "implicit":
            self._drop_zeros(batches)
        count = sum(map(len, batches))
        dataset = Dataset.from_frames(_drained(batches), scale=scale, feedback=feedback)
        dataset = merge_repeats(dataset)
        self.repeats = count - dataset.ratings.height
        self._check_ids(dataset)
        if self.repeats and feedback == "explicit" and not dataset.has_times:
            self.note("With no times to go by, a repeated pair keeps its highest rating.")
        if self.options.likes_from is not None:
            dataset = self._likes(dataset, self.options.likes_from)
        if dataset.feedback == "implicit":
            dataset = replace(dataset, scale=values.span(dataset.ratings["rating"]))
        seconds = dataset.ratings.with_columns(pl.col("^timestamp$") // 10**6)
        return replace(dataset, ratings=seconds), record

    def _parse(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.with_columns(weight=self.events.weight(batch) if self.events else 1.0)
        self.dropped += batch.height - (batch := batch.drop_nulls("weight")).height
        if self.name is not None and (marks := self.options.not_rated):
            rated = ~values.not_rated(batch["rating"], marks) | batch["fault"].is_not_null()
            self.not_rated += batch.height - (batch := batch.filter(rated)).height
        checks, value = list(self.rows.id_checks(batch, *IDS)), pl.col("weight")
        if self.name is not None:
            batch = batch.with_columns(value=values.numbers(batch["rating"]) * batch["weight"])
            checks += values.checks(batch, self.name, self.feedback, self.options)
            value = pl.col("value")
        parsed = {"rating": pl.when(value != 0).then(value).otherwise(0.0)}  # no -0
        if "clock" in batch.columns:
            moment = times.with_clock(pl.col("timestamp"), pl.col("clock"))
            batch = batch.with_columns(timestamp=moment)
        if "timestamp" in batch.columns:
            batch = batch.with_columns(time=times.parse_times(batch["timestamp"], self.order))
            checks += times.checks(self.order) if batch["time"].has_nulls() else []
            parsed["timestamp"] = pl.col("time")
        return self.rows.sift(batch, checks).select(*IDS, **parsed)

    def _settle_times(self, batches: list[pl.DataFrame]) -> None:
        """Microseconds, so that the later of two ratings in one second is still the later."""
        low, high = values.span(pl.concat(batches, rechunk=False)["timestamp"])
        for i, batch in enumerate(batches):
            settled = times.to_microseconds(batch["timestamp"], low, high)
            batches[i] = batch.with_columns(timestamp=settled)
        if times.are_spreadsheet_days(low, high):
            self.note("Times are read as a spreadsheet's day numbers.")
        elif low < 1e7:
            self.note(f"The time {low:g} is read as seconds since 1970; check the span.")

    def _drop_zeros(self, batches: list[pl.DataFrame]) -> None:
        """A count of 0 is no interaction."""
        for i, batch in enumerate(batches):
            batches[i] = batch.filter(pl.col("rating") > 0)
            self.not_rated += batch.height - batches[i].height
        if not any(map(len, batches)):
            raise Refusal("every count is 0; check rating_column", field="rating_column")

    def _feedback(self, column: pl.Series) -> tuple[Feedback, tuple[float, float]]:
        options, (low, high) = self.options, values.span(column)
        feedback, by_position = self.feedback, "rating" in self.placed
        if self.events and self.events.give_values:
            feedback = self.events.feedback()
        feedback = feedback or values.judge_feedback(column, self.name or "", by_position)
        if self.events:
            self.events.check(feedback)
        if feedback == "implicit" and not options.feedback:
            what = "The values are counts" if self.name or options.events else "Each row counts 1"
            self.note(f"{what}: the feedback is implicit.")
        # A mark for "not rated" is dropped by `events`, and falls below any threshold of likes.
        unmarked = (self.name is None and low < high) or (options.likes_from and high < 99)
        if options.scale or feedback == "implicit" or unmarked:
            return feedback, options.scale or (low, high)
        return feedback, values.find_scale(column, options)

    def _check_ids(self, dataset: Dataset) -> None:
        users, items = dataset.users["user"], dataset.items["item"]
        if users.str.ends_with(".0").any() or items.str.ends_with(".0").any():
            self.note("Some ids end in '.0'. Ids are text, so 7.0 and 7 are two ids.")
        one_each = len(users) == dataset.ratings.height
        if "item" in self.placed and (dataset.feedback == "implicit" or one_each):
            check_not_stars(self.rows.table, self.rows.columns["item"], items)

    def _likes(self, dataset: Dataset, threshold: float) -> Dataset:
        """After the merging of repeats, so that a pair's latest rating decides."""
        liked = dataset.ratings.filter(pl.col("rating") >= threshold)
        if liked.is_empty():
            raise Refusal(f"no value reaches {threshold:g}; lower likes_from", field="likes_from")
        self.dropped += dataset.ratings.height - liked.height
        ids = dataset.users["user"], dataset.items["item"]
        named = (id.cast(pl.Categorical(pl.Categories.random()))[liked[id.name]] for id in ids)
        liked = liked.with_columns(named, rating=1.0)
        return Dataset.from_frames(liked, scale=(1, 1), feedback="implicit")


def _drained(batches: list[pl.DataFrame]) -> pl.DataFrame:
    """One frame, and the only hold on the rows, so that they are freed as they are sorted."""
    frame = pl.concat(batches, rechunk=False)
    batches.clear()
    return frame


def _shown(rows: pl.DataFrame) -> pl.DataFrame:
    moment = pl.col("^timestamp$").cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    return rows.with_columns(moment, pl.col("rating").cast(pl.String).str.strip_suffix(".0"))
