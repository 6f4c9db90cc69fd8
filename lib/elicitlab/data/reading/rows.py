"""Going through a table's rows: those that cannot be read are refused, or skipped and counted."""

import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.record import FileReading
from elicitlab.data.reading.table import Table, within
from elicitlab.data.reading.values import Check, are_no_ids
from elicitlab.errors import Refusal

CONTROL = r"[\x00-\x1f\x7f]"
_ROUNDED = r"^\d(\.\d+)?[eE]\+\d+$"
_SHOWN = 5


@dataclass
class Rows:
    """The columns of a table that matter, under the names of their roles."""

    table: Table
    columns: Mapping[str, int]
    source: Source
    count: int = 0
    skipped: int = 0
    malformed: int = 0
    skipped_lines: list[int] = field(default_factory=list)
    first_cause: str = ""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Batches without blank rows. The next is parsed while this one is checked."""
        roles = {str(i): role for role, i in self.columns.items()}
        batches, seen = self.table.batches(list(self.columns.values())), 0
        # Never joined: after a refusal the garbage collector ends this generator, and a join there
        # can deadlock. The thread ends by itself once its executor is gone.
        thread = ThreadPoolExecutor(1)
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            within(self.source.limits.rows, seen := seen + batch.height, "rows")
            batch = batch.filter(~batch["blank"]).rename(roles)
            self.count += batch.height
            yield batch
        self._refuse_if_misread()

    def id_checks(self, batch: pl.DataFrame, *roles: str) -> Iterator[Check]:
        if self.table.header:
            names = (pl.col(role) == self.table.names[self.columns[role]] for role in roles)
            yield Check(roles[0], pl.all_horizontal(names), "the header is repeated")
        for role in roles:
            ids, limit = batch[role].unique().cast(pl.String), self.source.limits.id_length
            option, sample = self.source.roles[role].option, self.table.samples[self.columns[role]]
            causes = {
                f"is missing (see {option})": ids == "",
                f"is missing: {{}} stands for none (see {option})": are_no_ids(ids, sample),
                f"{{}} is past the limit of {limit} characters": ids.str.len_chars() > limit,
                "{} holds a control code": ids.str.contains(CONTROL),
                "{} was rounded as a number": ids.str.contains(_ROUNDED),
            }
            for cause, bad in causes.items():
                if bad.any():
                    fails = pl.col(role).cast(pl.String).is_in(ids.filter(bad).implode())
                    yield Check(role, fails, f"the {role} id {cause}", "missing" not in cause)

    def sift(self, batch: pl.DataFrame, checks: Iterable[Check]) -> pl.DataFrame:
        """The rows that pass all checks."""
        checks = [Check("fault", pl.col("fault").is_not_null(), ""), *checks]
        failed = batch.select(pl.any_horizontal(c.fails for c in checks).fill_null(False))[:, 0]
        if not failed.any():
            return batch
        bad = batch.filter(failed)
        lines, first = bad["line"].head(_SHOWN * 4).to_list(), bad.head(1)
        check = next(check for check in checks if first.select(check.fails).item())
        cell = first[check.column].item()
        cause = f"line {lines[0]}: {check.cause.replace('{}', repr(cell[:40])) or cell}"
        self.first_cause = self.first_cause or cause
        self.skipped += bad.height
        self.malformed += len(bad.filter(pl.any_horizontal(c.fails for c in checks if c.malformed)))
        self.skipped_lines = (self.skipped_lines + lines)[: _SHOWN * 4]
        if self.source.options.skip_bad_rows:
            return batch.filter(~failed)
        self._refuse_if_misread()
        more = f" Also bad: line {', '.join(map(str, lines[1:_SHOWN]))}." * (len(lines) > 1)
        advice = "Correct the file, or set skip_bad_rows to leave such rows out"
        raise Refusal(f"{cause}.{more} {advice}", line=lines[0])

    def _refuse_if_misread(self) -> None:
        """So many bad rows show that the others are not what they were taken for, either."""
        if self.malformed > min(max(_SHOWN, self.count / 4), self.count / 2):
            raise Refusal(
                f"{self.first_cause}. Of {self.count:,} rows {self.skipped:,} are bad, which is "
                "too many to leave out; correct the file or the options",
                line=self.skipped_lines[0],
            )

    def record(self, first_rows: pl.DataFrame, **labels: str) -> FileReading:
        """`labels` name the roles that are more than one column."""
        table = self.table
        if self.skipped:
            self.source.note(f"Rows skipped: {self.skipped:,}. The first is {self.first_cause}.")
        if table.encoding == "windows-1252":
            self.source.note("Read as Western European text. If letters look wrong, set encoding.")
        names = {role: table.names[i] for role, i in self.columns.items() if not role.isdigit()}
        if clock := names.pop("clock", None):
            names["timestamp"] += f" + {clock}"
        shown = first_rows.head(_SHOWN).select(pl.all().cast(pl.String).str.slice(0, 300))
        return FileReading(
            format=table.format,
            encoding=table.encoding,
            delimiter=table.delimiter,
            header=table.header,
            columns={role: re.sub(CONTROL, "", n)[:100] for role, n in (names | labels).items()},
            first_rows=shown.to_dicts(),
            rows=self.count,
            skipped=self.skipped,
            skipped_lines=self.skipped_lines,
        )
