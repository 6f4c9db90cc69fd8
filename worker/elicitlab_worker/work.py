"""What each kind of job does. It computes, writes its files, and then commits behind the fence."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlalchemy import select

from elicitlab.data.reading import ReadLimits, ReadOptions, read_dataset
from elicitlab.errors import Refusal
from elicitlab.experiment import conduct, count_units
from elicitlab.results import Reference
from elicitlab.simulation import ENGINE_VERSION, Unit, Waiting, run_unit
from elicitlab.spec import Spec
from elicitlab_worker.store import Store, files, jobs, results, units
from elicitlab_worker.store.tables import Experiment, Job, Turn, new_id

SLICE_SECONDS = 10.0
"""A unit of many rounds is saved this often, and other experiments get their turn."""


class ReadRequest(BaseModel):
    """The limits travel with the job, so that only the API has to be configured."""

    uploads: list[str]
    options: ReadOptions
    limits: ReadLimits


def read(store: Store, job: Job) -> None:
    request = ReadRequest.model_validate_json(job.payload or "")
    uploads = files.upload_paths(job.project_id, job.dataset_id)
    with TemporaryDirectory(prefix="elicitlab-") as folder:
        local = {n: store.files.download(uploads[n], Path(folder, n)) for n in request.uploads}
        dataset, reading = read_dataset(
            local["ratings"], local.get("items"), request.options, request.limits
        )
    paths, digest = files.dataset_paths(job.project_id, job.dataset_id), dataset.hash
    for name, content in dataset.to_files().items():
        store.files.put(paths[name], content, flush=True)
    with jobs.fenced(store, job) as (db, job):
        row = jobs.end_reading(db, job)
        row.status, row.hash, row.reading = "ready", digest, reading.model_dump(mode="json")


class _Pending(Exception):
    """Units were added. The last of them to finish has the experiment conducted again."""


def conduct_experiment(store: Store, job: Job) -> None:
    with store.read() as db:
        if (experiment := db.get(Experiment, job.experiment_id)) is None:
            raise jobs.Superseded
        _require_this_engine(experiment.spec["engine_version"])
        earlier = {int(n): Reference.model_validate(one) for n, one in experiment.earlier.items()}
        traces, outcomes = units.finished(db, experiment.id)
    spec = Spec.model_validate(experiment.spec)

    def run(wanted: Sequence[Unit]) -> Mapping[str, bytes]:
        nonlocal traces, outcomes
        if missing := [units.describe(unit) for unit in wanted if unit.key not in outcomes]:
            total = count_units(spec, 1 + max(unit.repeat for unit in wanted))
            with jobs.fenced(store, job, sharing=True) as (db, locked):
                pending = units.add(db, locked, missing, traces, total)
            if pending:
                raise _Pending
            with store.read() as reader:
                traces, outcomes = units.finished(reader, experiment.id)
        return outcomes

    with suppress(_Pending):
        found = conduct(spec, store.dataset(job.dataset_id), run, earlier)
        summary, rows = results.flatten(experiment.id, found)
        with jobs.fenced(store, job) as (db, _):
            results.save(db, summary, rows)


def advance_unit(store: Store, job: Job) -> None:
    unit, project = Unit.model_validate_json(job.payload or ""), job.project_id
    _require_this_engine(unit.engine_version)

    def trace(name: str | None) -> bytes | None:
        return store.files.get(files.trace_path(project, name)) if name else None

    def answer(key: str) -> bytes | None:
        with store.read() as db:
            own = select(Turn).filter_by(job_id=job.id, key=key, experiment_id=job.experiment_id)
            turn = db.scalar(own)
        if turn is None or turn.answer_digest is None:
            return None
        return store.files.get(files.answer_path(project, turn.id, turn.answer_digest))

    dataset, pause_at = store.dataset(job.dataset_id), time.monotonic() + SLICE_SECONDS
    step = run_unit(
        unit,
        dataset,
        baseline=trace(job.baseline_trace),
        trace=trace(job.trace),
        answers=answer,
        should_pause=lambda: time.monotonic() > pause_at,
    )
    written, turn_id = {files.trace_path(project, str(job.attempt)): step.trace}, new_id("turn")
    if isinstance(step, Waiting):
        paths = files.turn_paths(project, turn_id)
        written |= {paths[name]: table for name, table in step.turn.to_files().items()}
    try:
        for path, content in written.items():
            store.files.put(path, content)
        with jobs.fenced(store, job) as (db, locked):
            units.record(db, locked, step, turn_id)
    except (jobs.Superseded, files.StorageError):  # after any other, the commit may have happened
        store.files.delete(written)
        raise


def _require_this_engine(version: str) -> None:
    if version != ENGINE_VERSION:
        raise Refusal(
            f"it was submitted to engine version {version}, and a worker has {ENGINE_VERSION}; "
            "submit it again once the API and all workers run the same release"
        )


KINDS = {"read": read, "conduct": conduct_experiment, "unit": advance_unit}
