"""The `unit` job: runs one arm in one repeat, to its end or to its next pause."""

import time

from sqlalchemy import select

from elicitlab.errors import Refusal
from elicitlab.simulation import ENGINE_VERSION, Unit, Waiting, run_unit
from elicitlab.turns import Turn
from elicitlab_worker.store import Store, files, jobs, units
from elicitlab_worker.store.tables import Job, TurnRecord, new_id

SLICE_SECONDS = 10.0
"""A unit of many rounds is saved this often, and other experiments get their turn."""


def advance_unit(store: Store, job: Job) -> None:
    unit, project = Unit.model_validate_json(job.payload or ""), job.project_id
    require_this_engine(unit.engine_version)

    def trace(name: str | None) -> bytes | None:
        return store.files.get(files.trace_path(project, name)) if name else None

    def turn(key: str | None) -> TurnRecord | None:
        with store.read() as db:
            own = select(TurnRecord).filter_by(job_id=job.id, experiment_id=job.experiment_id)
            return db.scalar(own.filter_by(key=key)) if key else None

    def answer(key: str) -> bytes | None:
        if (record := turn(key)) is None or record.answer_digest is None:
            return None
        return store.files.get(files.answer_path(project, record.id, record.answer_digest))

    dataset, pause_at = store.dataset(job.dataset_id), time.monotonic() + SLICE_SECONDS
    step = run_unit(
        unit,
        dataset,
        baseline=trace(job.baseline_trace),
        trace=trace(job.trace),
        answers=answer,
        should_pause=lambda: time.monotonic() > pause_at,
    )
    written, opened = {files.trace_path(project, str(job.attempt)): step.trace}, None
    if isinstance(step, Waiting):
        request, first = step.request, turn(step.request.same_data_as)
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


def require_this_engine(version: str) -> None:
    if version != ENGINE_VERSION:
        raise Refusal(
            f"it was submitted to engine version {version}, and a worker has {ENGINE_VERSION}; "
            "submit it again once the API and all workers run the same release"
        )
