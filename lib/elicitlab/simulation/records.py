"""What a unit leaves behind, and how that is stored.

A **step** is a moment at which an arm is tested: a round, or in a sign-up a number of screens.
"""

import io
from collections.abc import Sequence
from compression import zstd
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

import msgspec
import numpy as np
import polars as pl

from elicitlab.arrays import BoolArray, Float32Array, Float64Array, IndexArray
from elicitlab.models.base import Stored
from elicitlab.questions import KINDS, QuestionKind, ResponseLog, Responses

T = TypeVar("T")
_COMPRESSION: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: True,
}


@dataclass
class Interview:
    """One round's questions and responses."""

    stages: list[Responses]
    leaves_at: IndexArray
    """By user: the screen, from 1, that they left before finishing, or `STAYED`."""
    winners: list[str]
    """The members that a strategy such as `switching` picked."""
    exportable: bool
    """Whether its policy was lists and trees, and so can be exported."""
    seconds: float

    @property
    def log(self) -> ResponseLog:
        return ResponseLog(tuple(self.stages))


@dataclass
class Observation:
    """What an arm's model gave for the users who have test ratings."""

    lists: IndexArray
    """`EFFECTS` × users × cutoff."""
    predicted: Float32Array
    """One for each test rating."""


History: TypeAlias = tuple[Sequence[Interview], Sequence[Observation]]
"""What an audit needs of a unit: each round's interview, and each step's lists and predictions."""


@dataclass
class BaselineMetrics:
    """What the baseline keeps of a round, so that the other arms need not compute it again."""

    values: Float64Array
    """`EFFECTS` × metrics × tested users."""
    segments: BoolArray
    """Segments × tested users."""


@dataclass
class MetricTable:
    """A long table: an arm's figures beside the baseline's on the same users. NaN is undefined.

    The last three are rows × batches. A sign-up deals its users into batches, whose spread shows
    how much a figure depends on who is in the data. Other protocols have one batch.
    """

    cells: pl.DataFrame
    """Names each row: `round`, `group`, `segment`, `effect` and `metric`."""
    users: Float64Array
    weight: Float64Array
    """Of each batch, in a mean over batches."""
    baseline: Float64Array
    value: Float64Array

    def where(self, condition: pl.Expr) -> "MetricTable":
        keep = self.cells.select(condition).to_series()
        rows = keep.to_numpy()
        return MetricTable(self.cells.filter(keep), *(column[rows] for column in self._columns))

    @staticmethod
    def by_step(tables: Sequence["MetricTable"]) -> "MetricTable":
        """Joined, with each table's position as its `round`."""
        joined, steps = MetricTable.concat(tables), np.arange(len(tables), dtype=np.int32)
        rounds = steps.repeat([len(table.users) for table in tables])
        return MetricTable(joined.cells.with_columns(round=rounds), *joined._columns)

    @staticmethod
    def concat(tables: Sequence["MetricTable"]) -> "MetricTable":
        columns = map(np.concatenate, zip(*(table._columns for table in tables), strict=True))
        return MetricTable(pl.concat([table.cells for table in tables], rechunk=True), *columns)

    @property
    def _columns(self) -> tuple[Float64Array, ...]:
        return self.users, self.weight, self.baseline, self.value


@dataclass
class Evaluation:
    observation: Observation
    figures: MetricTable
    test_ratings: Float64Array
    """Of the users in each row of `figures`."""


@dataclass
class Trace:
    """All that happened in a unit so far. The unit goes on from it, and audits are made of it."""

    interviews: list[Interview] = field(default_factory=list)
    """From round 1."""
    evaluations: list[Evaluation] = field(default_factory=list)
    """From step 0."""
    baseline_metrics: list[BaselineMetrics] = field(default_factory=list)
    """In the baseline only, from round 0."""
    models: dict[int, Stored] = field(default_factory=dict)
    """Those that will be needed again, by `Trainer.version` of their training data."""
    retraining_seconds: float = 0

    @property
    def history(self) -> History:
        return self.interviews, [evaluation.observation for evaluation in self.evaluations]


@dataclass
class Outcome:
    """The little that the results need of a finished unit."""

    figures: MetricTable
    """The headline, in which `round` is null, and then each step if there are several."""
    counts: pl.DataFrame
    """By `round` as in `figures`: `active`, `finished`, `solicitees`, `respondents`, `asked` and
    `elicited`, and the `seconds` that the interviews up to then take."""
    subjects: pl.DataFrame
    """What was shown: `is_tag`, `subject`, and how often it was `asked` and `elicited`."""
    winners: list[list[str]]
    """`Interview.winners`, for each round."""
    exportable: bool
    median_lead_days: float
    same_period_share: float
    active_test_share: float
    choosing_seconds: float
    retraining_seconds: float


def pack(record: Trace | Outcome) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(record, enc_hook=_to_plain), options=_COMPRESSION)


def is_intact(packed: bytes) -> bool:
    """Whether it is what `pack` gave: not empty, cut short or changed."""
    reader = zstd.ZstdDecompressor()
    try:
        for start in range(0, len(packed), 2**16):  # in pieces, so that little is held at once
            reader.decompress(packed[start : start + 2**16])
    except (zstd.ZstdError, EOFError):
        return False
    return reader.eof and not reader.unused_data


def unpack(kind: type[T], packed: bytes) -> T:
    return msgspec.msgpack.decode(zstd.decompress(packed), type=kind, dec_hook=_from_plain)


def _to_plain(value: np.ndarray[Any, Any] | pl.DataFrame | QuestionKind) -> object:
    if isinstance(value, QuestionKind):
        return value.as_spec()
    if isinstance(value, pl.DataFrame):
        # Writing locks the frame and then waits for the GIL, so threads that share one would hang.
        value.clone().write_ipc_stream(buffer := io.BytesIO())
        return buffer.getvalue()
    return value.dtype.str, value.shape, value.ravel().view(np.uint8).data


def _from_plain(kind: type, plain: Any) -> object:
    if kind is QuestionKind:
        return KINDS.parse(plain)
    if kind is pl.DataFrame:
        return pl.read_ipc_stream(plain)
    dtype, shape, data = plain
    # Copied, or it would be read-only, and every kernel would be compiled again for that.
    return np.frombuffer(data, dtype).reshape(shape).copy()
