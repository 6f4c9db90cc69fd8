"""The `unit` job: runs one arm in one repeat, to its end or to its next pause."""

import hashlib
import logging
import time
from contextlib import suppress
from functools import partial

from sqlalchemy import select, update

from elicitlab.errors import Refusal
from elicitlab.simulation import ENGINE_VERSION, Finished, Unit, Waiting, run_unit
from elicitlab.simulation.records import is_intact
from elicitlab.turns import Turn
from elicitlab_worker.store import Store, files, jobs, units
from elicitlab_worker.store.tables import Job, OutcomeRecord, TurnRecord, new_id

log = logging.getLogger(__name__)

SLICE_SECONDS = 10.0
"""A unit of many rounds is saved this often, and other experiments get their turn."""
_LOST = (
    "stored work is damaged that came from `external` code or an earlier engine, so it cannot be "
    "computed again; submit the experiment again"
)


def advance_unit(store: Store, job: Job) -> None:
    unit, project = Unit.model_validate_json(job.payload or ""), job.project_id
    require_this_engine(unit.engine_version)
    dataset, pause_at = store.dataset(job.dataset_id), time.monotonic() + SLICE_SECONDS
    step = run_unit(
        unit,
        dataset,
        baseline=_baseline_trace(store, job, unit),
        trace=_intact_trace(store, project, job.trace),  # or else it starts again
        answers=partial(_answer, store, job),
        should_pause=lambda: time.monotonic() > pause_at,
    )
    written, opened = {files.trace_path(project, str(job.attempt)): step.trace}, None
    if isinstance(step, Waiting):
        request, first = step.request, _turn(store, job, step.request.same_data_as)
        info = request.info.model_dump() | {"same_data_as": first and first.id}
        opened = TurnRecord(id=new_id("turn"), key=request.key, info=info)
        names = [name for name in Turn.TABLES if not (first and name in Turn.TRAINING_TABLES)]
        paths = files.turn_paths(project, opened)
        written |= {paths[name]: table for name, table in request.turn(names).to_files().items()}
    try:
        for path, content in written.items():
            store.files.put(path, content)
        with jobs.write_with_lease(store, job) as (db, locked):
            units.record(db, locked, step, opened)
    except (jobs.LeaseLost, files.StorageError):  # after any other, the commit may have happened
        store.files.delete(written)
        raise


def finished_trace(store: Store, job: Job, unit: Unit, name: str) -> bytes:
    """The trace of a finished unit of the job's experiment. A damaged one is computed again."""
    return _intact_trace(store, job.project_id, name) or recompute(store, job, unit, name).trace


def recompute(store: Store, job: Job, unit: Unit, name: str) -> Finished:
    """Runs a finished unit of the job's experiment again, and stores it under its old name."""
    log.warning("stored work is damaged, and is computed again", extra={"trace": name})
    step = None
    if unit.engine_version == ENGINE_VERSION:
        with store.read() as db:
            same = select(Job).filter_by(experiment_id=job.experiment_id, trace=name)
            if (own := db.scalar(same)) is None:
                raise jobs.LeaseLost
        baseline, answers = _baseline_trace(store, own, unit), partial(_answer, store, own)
        step = run_unit(unit, store.dataset(job.dataset_id), baseline=baseline, answers=answers)
    if not isinstance(step, Finished):
        raise files.StorageError(_LOST)
    store.files.put(files.trace_path(job.project_id, name), step.trace)
    with store.write() as db:
        db.execute(update(OutcomeRecord).filter_by(trace=name).values(packed=step.outcome))
    return step


def require_this_engine(version: str) -> None:
    if version != ENGINE_VERSION:
        raise Refusal(
            f"it was submitted to engine version {version}, and a worker has {ENGINE_VERSION}; "
            "submit it again once the API and all workers run the same release"
        )


def _baseline_trace(store: Store, job: Job, unit: Unit) -> bytes | None:
    if unit.baseline is None:
        return None
    with store.read() as db:
        same = select(Job.trace).filter_by(experiment_id=job.experiment_id, key=job.baseline_key)
        if (name := job.baseline_trace or db.scalar(same)) is None:
            raise jobs.LeaseLost
    return finished_trace(store, job, unit.baseline, name)


def _intact_trace(store: Store, project: str, name: str | None) -> bytes | None:
    with suppress(files.MissingFile):
        if name and is_intact(trace := store.files.get(files.trace_path(project, name))):
            return trace
    return None


def _turn(store: Store, job: Job, key: str | None) -> TurnRecord | None:
    with store.read() as db:
        own = select(TurnRecord).filter_by(job_id=job.id, experiment_id=job.experiment_id)
        return db.scalar(own.filter_by(key=key)) if key else None


def _answer(store: Store, job: Job, key: str) -> bytes | None:
    if (turn := _turn(store, job, key)) is None or turn.answer_digest is None:
        return None
    with suppress(files.MissingFile):
        answer = store.files.get(files.answer_path(job.project_id, turn.id, turn.answer_digest))
        if hashlib.sha256(answer).hexdigest() == turn.answer_digest:
            return answer
    raise files.StorageError(_LOST)
