"""Experiments, from submission to deletion."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from elicitlab import api
from elicitlab.analysis.gates import needed_by
from elicitlab.errors import Refusal
from elicitlab.experiment import count_units, dataset_bytes, estimate, prepare
from elicitlab.results import Reference
from elicitlab.spec import Earlier, Gate, Spec
from elicitlab_app.actions import datasets
from elicitlab_app.actions.paging import PAGE, paged
from elicitlab_app.problems import Conflict, TooMany, parse
from elicitlab_app.service import Caller, digest
from elicitlab_worker.broker import slots
from elicitlab_worker.store import jobs, results
from elicitlab_worker.store.removal import remove_experiment
from elicitlab_worker.store.tables import (
    IS_REFERENCE,
    DatasetRecord,
    ExperimentRecord,
    Job,
    LabelRecord,
    ProjectRecord,
    new_id,
    now,
)

log = logging.getLogger(__name__)

_MOST_SLOTS = 256
"""Assumed of separate workers, since more may be started at any time."""


@dataclass(frozen=True)
class _Prepared:
    dataset: str
    spec: dict[str, Any]
    earlier: dict[int, Reference]
    units: int
    seconds: float


def validate(caller: Caller, *, spec: Any) -> api.Validation:
    """Refuses all that `submit` would, and stores nothing."""
    check_nesting(caller, spec)
    prepared = _prepare(caller, spec)
    return api.Validation(
        spec=prepared.spec, units=prepared.units, estimated_seconds=prepared.seconds
    )


def submit(caller: Caller, *, spec: Any, idempotency_key: str | None = None) -> api.Experiment:
    """`spec` is plain data, as JSON or YAML gives it."""
    limits = caller.service.limits
    with caller.read("write") as reader:
        check_nesting(caller, spec)
        request = digest(json.dumps(spec, sort_keys=True)) if idempotency_key else ""
        if replayed := _replay(caller, reader, idempotency_key, request):
            return replayed
    prepared = _prepare(caller, spec)
    with caller.write() as db:
        caller.lock_project(db)
        if replayed := _replay(caller, db, idempotency_key, request):
            return replayed
        caller.get(db, DatasetRecord, prepared.dataset)
        live = ExperimentRecord.status.in_(["queued", "running", "waiting"])
        own = ExperimentRecord.project_id == caller.project
        count = db.scalar(select(func.count()).where(own, live))
        if count and count >= limits.queued_experiments:
            message = f"the project has {count:,} unfinished experiments; wait, or cancel some"
            raise TooMany(message, retry_after=10)
        project = db.get_one(ProjectRecord, caller.project)
        project.last_number += 1
        owners = {"project_id": caller.project, "dataset_id": prepared.dataset}
        experiment = ExperimentRecord(
            **owners,
            id=new_id("exp"),
            number=project.last_number,
            idempotency_key=idempotency_key,
            request_digest=request,
            spec=prepared.spec,
            earlier={n: one.model_dump(mode="json") for n, one in prepared.earlier.items()},
            units_total=prepared.units,
            estimated_seconds=prepared.seconds,
            run_seconds=limits.run_seconds,
            turn_seconds=limits.turn_seconds,
        )
        caller.service.on_submit(experiment.id)
        db.add(Job(**owners, experiment=experiment, kind="experiment", state="ready"))
        jobs.dispatch(db, experiment)
        labels = prepared.spec["labels"].items()
        db.add_all(LabelRecord(experiment_id=experiment.id, key=k, value=v) for k, v in labels)
    log.info("experiment accepted", extra={"experiment": experiment.id, "project": caller.project})
    return _to_api(experiment)


def get(caller: Caller, *, id: str) -> api.Experiment:
    with caller.read() as db:
        return _to_api(caller.get(db, ExperimentRecord, id))


async def wait(caller: Caller, *, id: str, seconds: float) -> api.Experiment:
    """Until it ends, or a turn is open."""
    return _to_api(await caller.wait(caller.service.experiments, id, seconds))


def newest(
    caller: Caller,
    *,
    status: api.Status | None = None,
    labels: Sequence[tuple[str, str]] = (),
    limit: int = PAGE,
    cursor: str | None = None,
) -> api.Page[api.Experiment]:
    query = _with_labels(caller, labels)
    if status:
        query = query.where(ExperimentRecord.status == status)
    with caller.read() as db:
        return paged(db, query, _to_api, limit=limit, cursor=cursor)


def cancel(caller: Caller, *, id: str) -> api.Experiment:
    """An experiment that has ended stays as it is."""
    with caller.write() as db:
        experiment = caller.get(db, ExperimentRecord, id, lock=True)
        if experiment.status not in api.ENDED:
            jobs.end(db, experiment, "cancelled")
    return _to_api(experiment)


def delete(caller: Caller, *, id: str) -> None:
    with caller.write() as db:
        caller.lock_project(db)
        remove_experiment(db, caller.get(db, ExperimentRecord, id, lock=True))


def find_references(
    caller: Caller, gates: Sequence[Gate], *, before: str | None = None
) -> dict[int, Reference]:
    """The earlier results that gates compare with, by the gate's position.

    They are copies, so the earlier experiment may be deleted. Labels find only experiments older
    than `before`. A gate whose reference is not found is left out, and will be inconclusive.
    """
    found = {}
    with caller.read() as db:
        for n, gate in enumerate(gates):
            against = gate.against
            if not isinstance(against, Earlier):
                continue
            if whole := against.results or _earlier(caller, db, against, before, n):
                found[n] = needed_by(gate, whole)
    return found


def check_nesting(caller: Caller, body: Any) -> None:
    level, depth = [body], 0
    while level := [one for one in level if isinstance(one, dict | list)]:
        caller.service.limits.check_depth(depth := depth + 1)
        members = (one.values() if isinstance(one, dict) else one for one in level)
        level = list(chain.from_iterable(members))


def _prepare(caller: Caller, given: Any) -> _Prepared:
    spec = parse(Spec, given)
    dataset = datasets.resolve(caller, id_or_name=spec.dataset)
    spec, seconds = _within_limits(caller, spec, dataset)
    earlier, gates = find_references(caller, spec.gates), list(spec.gates)
    for n, reference in earlier.items():  # pinned, so that posting the spec again finds the same
        against = gates[n].against
        if isinstance(against, Earlier) and against.labels and reference.origin:
            pinned = Earlier(experiment=reference.origin.id)
            gates[n] = gates[n].model_copy(update={"against": pinned})
    written = spec.changed(gates=tuple(gates)).model_dump(mode="json")
    return _Prepared(dataset, written, earlier, count_units(spec, spec.repeats), seconds)


def _within_limits(caller: Caller, spec: Spec, id: str) -> tuple[Spec, float]:
    """The prepared spec, and the seconds of work that it takes, to two digits."""
    service, limits = caller.service, caller.service.limits
    ratings = datasets.get(caller, id=id).ratings or 0  # before this process loads them
    limits.check_memory(dataset_bytes(ratings), "upload fewer ratings")
    dataset = service.store.dataset(id)
    spec = prepare(spec, dataset, limits)
    estimated = estimate(spec, dataset)
    embedded = service.broker.embedded
    limits.check_time(estimated, slots(service.settings.concurrency) if embedded else _MOST_SLOTS)
    return spec, float(f"{estimated.seconds:.2g}")


def _earlier(
    caller: Caller, db: Session, against: Earlier, before: str | None, position: int
) -> Reference | None:
    query = _with_labels(caller, list((against.labels or {}).items()))
    if against.experiment:
        query = query.where(ExperimentRecord.id == against.experiment)
    elif against.labels:
        query = query.where(IS_REFERENCE, *([ExperimentRecord.id < before] if before else []))
    else:
        return None
    experiment = db.scalar(query.order_by(ExperimentRecord.id.desc()).limit(1))
    if experiment and experiment.status not in api.ENDED:
        message = f"experiment {experiment.id} has not finished; wait for it"
        raise Conflict(message, field=f"gates.{position}.against")
    if experiment and experiment.status == "succeeded":
        return Reference.model_validate(results.summary(db, experiment.id))
    return None


def _with_labels(caller: Caller, labels: Sequence[tuple[str, str]]) -> Select[ExperimentRecord]:
    having = (select(LabelRecord.experiment_id).filter_by(key=k, value=v) for k, v in labels)
    own = select(ExperimentRecord).filter_by(project_id=caller.project)
    return own.where(*map(ExperimentRecord.id.in_, having))


def _replay(caller: Caller, db: Session, key: str | None, request: str) -> api.Experiment | None:
    """The experiment that was submitted with this idempotency key before, if any."""
    same_key = select(ExperimentRecord).filter_by(project_id=caller.project, idempotency_key=key)
    if not key or (experiment := db.scalar(same_key)) is None:
        return None
    if experiment.request_digest != request:
        raise Refusal(
            "this key came with another spec before; use a new one", field="Idempotency-Key"
        )
    return _to_api(experiment)


def _to_api(row: ExperimentRecord) -> api.Experiment:
    done = row.units_done + max(row.units_begun, 0)
    seconds_left = None
    if row.started_at and not row.finished_at and (worked := done - row.units_reused) > 0.01:
        pace = (now() - row.started_at).total_seconds() / worked
        seconds_left = round(pace * max(row.units_total - done, 0), 1)
    derived: Mapping[str, object] = {
        "dataset": row.dataset_id,
        "labels": row.spec["labels"],
        "progress": 1 if row.status == "succeeded" else min(done / row.units_total, 0.99),
        "seconds_left": seconds_left,
    }
    stored = {name: getattr(row, name) for name in api.Experiment.model_fields.keys() - derived}
    return api.Experiment.model_validate({**stored, **derived})
