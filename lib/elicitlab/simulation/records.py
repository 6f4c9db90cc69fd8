"""What a unit leaves behind, and how that is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np
import zstandard

from elicitlab.arrays import BoolArray, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.kernels.ragged import Ragged
from elicitlab.models import Factors

T = TypeVar("T")


@dataclass
class Interview:
    """One round's questions. The answers follow from them and the scenario."""

    questions: Ragged
    winners: list[str]
    seconds: float


@dataclass
class Observation:
    """What an arm's model gave for the users who have test ratings."""

    lists: IndexArray
    """By effect, user and rank."""
    predicted: Float32Array
    """By test rating."""


@dataclass
class Yardstick:
    """What the baseline keeps of a round, so that the other arms need not compute it again."""

    values: Float64Array
    """By effect, metric and user."""
    segments: BoolArray
    """By segment and user. The first segment holds everyone."""


@dataclass
class Figures:
    """An arm beside its baseline, by group, segment, effect and metric. NaN is undefined."""

    users: Float64Array
    baseline: Float64Array
    value: Float64Array

    @staticmethod
    def stack(many: Sequence["Figures"]) -> "Figures":
        """Along a new first axis."""
        return Figures(
            *np.array([(one.users, one.baseline, one.value) for one in many]).swapaxes(0, 1)
        )


@dataclass
class Evaluation:
    observation: Observation
    figures: Figures
    test_ratings: Float64Array
    """By group and segment."""


@dataclass
class Trace:
    """All that happened in a unit so far. The unit goes on from it, and audits are made of it."""

    interviews: list[Interview] = field(default_factory=list)
    """From round 1."""
    evaluations: list[Evaluation] = field(default_factory=list)
    """From round 0."""
    yardsticks: list[Yardstick] = field(default_factory=list)
    """In the baseline only."""
    models: dict[int, Factors] = field(default_factory=dict)
    """Those that will be needed again, by the extent of the knowledge behind them."""
    retraining_seconds: float = 0


@dataclass
class Outcome:
    """The little that the results need of a finished unit."""

    headline: Figures
    curve: Figures
    """By round, from 0, and then as `headline`, but for whole groups only."""
    elicitation: Int64Array
    """Solicitees, respondents, asked and elicited: in the whole run, then in each round from 1."""
    asked: Int64Array
    """By item, like `elicited`."""
    elicited: Int64Array
    winners: list[list[str]]
    median_lead_days: float
    same_period_share: float
    active_test_share: float
    choosing_seconds: float
    retraining_seconds: float


def pack(record: Trace | Outcome) -> bytes:
    def as_plain(array: np.ndarray[Any, Any]) -> tuple[str, tuple[int, ...], memoryview]:
        return array.dtype.str, array.shape, array.ravel().view(np.uint8).data

    return zstandard.compress(msgspec.msgpack.encode(record, enc_hook=as_plain), level=1)


def unpack(kind: type[T], packed: bytes) -> T:
    def as_array(_: type, plain: tuple[str, list[int], bytes]) -> np.ndarray[Any, Any]:
        dtype, shape, data = plain
        # Copied, or it would be read-only, and every kernel would be compiled again for that.
        return np.frombuffer(data, dtype).reshape(shape).copy()

    return msgspec.msgpack.decode(zstandard.decompress(packed), type=kind, dec_hook=as_array)
