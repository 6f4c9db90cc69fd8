"""What can be had of an experiment that has succeeded."""

import io
from typing import Any
from zipfile import ZipFile

from pydantic import Field
from sqlalchemy.orm import Session

from elicitlab import api
from elicitlab.analysis import pairing
from elicitlab.analysis.gates import verdict
from elicitlab.components import Parameters
from elicitlab.errors import Refusal, unknown
from elicitlab.experiment import apply_gates, audit, units_by_arm
from elicitlab.results import Effect, Group, Reference, Results, RunComparison
from elicitlab.simulation import Unit
from elicitlab.simulation.records import History
from elicitlab.spec import Gate
from elicitlab_app.actions.experiments import check_nesting, find_references
from elicitlab_app.problems import Conflict, NotFound, parse
from elicitlab_app.service import Caller
from elicitlab_worker.store import results as stored
from elicitlab_worker.store import units
from elicitlab_worker.store.files import trace_path
from elicitlab_worker.store.tables import ExperimentRecord
from elicitlab_worker.store.traces import read_history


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


def document(caller: Caller, *, id: str, where: RowFilter | None = None) -> dict[str, Any]:
    """The results as plain data, which is much quicker to make and to send than `get`'s."""
    wanted: dict[str, Any] = where.model_dump(exclude_none=True) if where else {}
    for key in wanted.keys() & {"round", "segment"}:
        if wanted[key] == "null":
            wanted[key] = None
        elif key == "round":
            wanted[key] = int(wanted[key])
    with caller.read() as db:
        # The summary comes last: if it is still there, no deletion has cut the rows short.
        rows = stored.rows(db, _succeeded(caller, db, id).id, wanted)
        whole = stored.summary(db, id) | {"rows": rows}
    for key, listed in ("strategy", "arms"), ("metric", "metrics"):
        names = [one["name"] for one in whole[listed]]
        if wanted.get(key, names[0]) not in names:
            raise Refusal(unknown(key, wanted[key], names), field=key)
    return {key: whole[key] for key in Results.model_fields if key in whole}


def get(caller: Caller, *, id: str, where: RowFilter | None = None) -> Results:
    return Results.model_validate(document(caller, id=id, where=where))


def judge(caller: Caller, *, id: str, body: Any) -> api.Judgement:
    """Applies `{gates: [...]}`, and changes nothing."""
    check_nesting(caller, body)
    gates = parse(Gates, body).gates
    with caller.read() as db:
        summary = stored.summary(db, _succeeded(caller, db, id).id)
    results = Results.model_validate(summary | {"rows": []})
    judged = apply_gates(results, gates, lambda gates: find_references(caller, gates, before=id))
    return api.Judgement(gates=judged, verdict=verdict(judged))


def compare(caller: Caller, *, body: Any) -> RunComparison:
    """Takes `{a, b}`, and says how `b` differs from `a`."""
    check_nesting(caller, body)
    pair = parse(Pair, body)
    with caller.read() as db:
        a, b = (
            Reference.model_validate(stored.summary(db, _succeeded(caller, db, one).id))
            if isinstance(one, str)
            else one
            for one in (pair.a, pair.b)
        )
    return pairing.compare(a, b)


def audit_archive(caller: Caller, *, id: str, repeat: int) -> bytes:
    """A zip of Parquet files, made from the repeat's traces."""
    store = caller.service.store
    with caller.read() as db:
        experiment = _succeeded(caller, db, id)
        summary = stored.summary(db, id)
        if not 0 <= repeat < summary["repeats"]:
            raise NotFound(f"the repeats are numbered from 0 to {summary['repeats'] - 1}")
        ran = units.stored(db, id)
    dataset, traces = store.dataset(experiment.dataset_id), {unit.key: trace for unit, trace in ran}

    def history(unit: Unit) -> History:
        return read_history(
            store.files.get(trace_path(caller.project, traces[unit.key])), unit, dataset
        )

    tables = audit(
        units_by_arm((unit for unit, _ in ran), summary["sweep"]), dataset, repeat, history
    )
    with ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, table in tables.items():
            table.write_parquet(parquet := io.BytesIO())
            archive.writestr(f"{name}.parquet", parquet.getbuffer())
    return buffer.getvalue()


def _succeeded(caller: Caller, db: Session, id: str) -> ExperimentRecord:
    experiment = caller.get(db, ExperimentRecord, id)
    if experiment.status == "succeeded":
        return experiment
    if experiment.status not in api.ENDED:
        raise Conflict(f"the experiment is {experiment.status}; poll it with `?wait=60` first")
    ending = f"failed: {experiment.error}" if experiment.error else "was cancelled"
    raise Conflict(f"there are no results, because the experiment {ending}")
