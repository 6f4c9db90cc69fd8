"""What can be had of an experiment that has succeeded."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
from pydantic import Field
from sqlalchemy.orm import Session

from elicitlab import api, report
from elicitlab.analysis import pairing
from elicitlab.analysis.gates import verdict
from elicitlab.components import Parameters
from elicitlab.errors import Refusal, unknown
from elicitlab.experiment import apply_gates
from elicitlab.results import Effect, Group, Reference, Results, Row, RunComparison
from elicitlab.spec import Gate
from elicitlab_app.actions.experiments import check_nesting, find_references
from elicitlab_app.problems import Conflict, parse
from elicitlab_app.service import Caller
from elicitlab_worker.store import results as stored
from elicitlab_worker.store.tables import ExperimentRecord


class RowFilter(Parameters):
    """Keeps the rows that have all the given values."""

    strategy: str | None = None
    round: str | None = Field(
        None, pattern="^([0-9]{1,9}|null)$", description="A number, or `null` for the headline"
    )
    group: Group | None = None
    segment: str | None = Field(None, description="A segment, or `null` for whole groups")
    metric: str | None = None
    effect: Effect | None = None


class Gates(Parameters):
    gates: tuple[Gate, ...] = Field(min_length=1, max_length=100)


class Pair(Parameters):
    a: str | Reference = Field(description="An experiment's id, or what its `results.json` holds")
    b: str | Reference


def summary(caller: Caller, *, id: str) -> Results:
    """The results without their `rows`."""
    with caller.read() as db:
        return stored.without_rows(db, succeeded(caller, db, id).id)


def rows(caller: Caller, *, id: str, where: RowFilter) -> Iterator[Row]:
    return stored.rows(caller.service.store, id, _checked(caller, id, where))


def as_json(caller: Caller, *, id: str, where: RowFilter) -> Iterator[bytes]:
    """`results.json`, piece by piece. It is refused at once, and read as it is consumed."""
    store, wanted = caller.service.store, _checked(caller, id, where)

    def pieces() -> Iterator[bytes]:
        yield b'{"rows":['
        for n, batch in enumerate(stored.row_batches(store, id, wanted)):
            yield (b"," if n else b"") + msgspec.json.encode(batch)[1:-1]
        yield b"],"
        yield from map(str.encode, stored.summary_json(store, id))

    return pieces()


def as_csv(caller: Caller, *, id: str, where: RowFilter) -> Iterator[str]:
    """`results.csv`, in the manner of `as_json`."""
    batches = stored.row_batches(caller.service.store, id, _checked(caller, id, where))
    header = report.to_csv([])
    lines = (report.to_csv(Row(**row) for row in batch).removeprefix(header) for batch in batches)
    return chain([header], lines)


def judge(caller: Caller, *, id: str, body: Any) -> api.Judgement:
    """Applies `{gates: [...]}`, and changes nothing."""
    check_nesting(caller, body)
    gates = parse(Gates, body).gates
    results = summary(caller, id=id)
    judged = apply_gates(results, gates, lambda gates: find_references(caller, gates, before=id))
    return api.Judgement(gates=judged, verdict=verdict(judged))


def compare(caller: Caller, *, body: Any) -> RunComparison:
    """Takes `{a, b}`, and says how `b` differs from `a`."""
    check_nesting(caller, body)
    pair = parse(Pair, body)
    with caller.read() as db:
        a, b = (
            Reference.model_validate(stored.summary(db, succeeded(caller, db, one).id))
            if isinstance(one, str)
            else one
            for one in (pair.a, pair.b)
        )
    return pairing.compare(a, b)


def succeeded(caller: Caller, db: Session, id: str, *, lock: bool = False) -> ExperimentRecord:
    experiment = caller.get(db, ExperimentRecord, id, lock=lock)
    if experiment.status == "succeeded":
        return experiment
    if experiment.status not in api.ENDED:
        raise Conflict(f"the experiment is {experiment.status}; poll it with `?wait=60` first")
    ending = f"failed: {experiment.error}" if experiment.error else "was cancelled"
    raise Conflict(f"there are no results, because the experiment {ending}")


def _checked(caller: Caller, id: str, where: RowFilter) -> stored.Where:
    wanted: dict[str, Any] = where.model_dump(exclude_none=True)
    for key in wanted.keys() & {"round", "segment"}:
        if wanted[key] == "null":
            wanted[key] = None
        elif key == "round":
            wanted[key] = int(wanted[key])
    with caller.read() as db:
        succeeded(caller, db, id)
        for key in "strategy", "metric":
            if key in wanted and wanted[key] not in (names := stored.names(db, id, key)):
                raise Refusal(unknown(key, wanted[key], names), field=key)
    return wanted
