"""Datasets. The API only stores an upload; a worker reads it."""

import hashlib
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from elicitlab import api
from elicitlab.data.reading import ReadLimits, ReadOptions
from elicitlab.errors import Refusal, unknown
from elicitlab_app.actions.paging import PAGE, paged
from elicitlab_app.problems import Conflict, NotFound, ReadFailed
from elicitlab_app.service import Caller, digest
from elicitlab_worker.store import jobs
from elicitlab_worker.store.files import upload_paths
from elicitlab_worker.store.removal import remove_dataset
from elicitlab_worker.store.tables import (
    DatasetRecord,
    ExperimentRecord,
    Job,
    UploadRecord,
    new_id,
    now,
)
from elicitlab_worker.work.datasets import ReadRequest

READING_SECONDS = 30


async def upload(
    caller: Caller, *, ratings: Any, items: Any = None, name: str, options: ReadOptions
) -> tuple[api.Dataset, bool]:
    """Takes binary files, and waits a while for the worker. Also says whether the dataset is new.

    Unreadable files raise the reader's `Refusal`, and leave nothing behind.
    """
    files = {"ratings": ratings} | ({"items": items} if items else {})
    while True:
        id, is_new = await run_in_threadpool(_accept, caller, files, name, options)
        with suppress(NotFound):  # another upload of the same files has withdrawn it
            dataset = await wait(caller, id=id, seconds=READING_SECONDS)
            if dataset.status == "failed":
                raise await run_in_threadpool(_withdraw, caller, id)
            return dataset, is_new


def _accept(
    caller: Caller, files: dict[str, Any], name: str, options: ReadOptions
) -> tuple[str, bool]:
    caller.require("write")
    store, limits, id = caller.service.store, caller.service.limits, new_id("ds")
    hashes = [hashlib.file_digest(_rewound(file), "sha256").hexdigest() for file in files.values()]
    fingerprint = digest(" ".join([*hashes, options.model_dump_json(exclude_defaults=True)]))
    same = select(DatasetRecord.id).filter_by(project_id=caller.project, fingerprint=fingerprint)
    same, paths = same.where(DatasetRecord.status != "failed"), upload_paths(caller.project, id)

    def add_name(db: Session, dataset: str) -> None:
        db.merge(UploadRecord(dataset_id=dataset, name=name, uploaded_at=now()))

    with caller.write() as db:
        caller.lock_project(db)
        if stored := db.scalar(same):
            add_name(db, stored)
            return stored, False
    for kind, file in files.items():
        store.files.put(paths[kind], _rewound(file))
    with caller.write() as db:
        caller.lock_project(db)
        if stored := db.scalar(same):  # the same files came in meanwhile
            db.discard(paths.values())
        else:
            db.add(
                DatasetRecord(id=id, project_id=caller.project, name=name, fingerprint=fingerprint)
            )
            db.flush()
            own = ReadLimits(**{key: getattr(limits, key) for key in ReadLimits.model_fields})
            request = ReadRequest(uploads=list(files), options=options, limits=own)
            job = Job(kind="read", state="ready", project_id=caller.project, dataset_id=id)
            job.payload = request.model_dump_json()
            db.add(job)
            db.flush()
            jobs.send(db, job)
        add_name(db, stored or id)
    return stored or id, not stored


def _rewound(file: Any) -> Any:
    file.seek(0)
    return file


def _withdraw(caller: Caller, id: str) -> Exception:
    with caller.write() as db:
        caller.lock_project(db)
        remove_dataset(db, dataset := caller.get(db, DatasetRecord, id))
    return Refusal(**dataset.refusal) if dataset.refusal else ReadFailed(str(dataset.error))


def get(caller: Caller, *, id: str) -> api.Dataset:
    with caller.read() as db:
        return _show(caller.get(db, DatasetRecord, id))


async def wait(caller: Caller, *, id: str, seconds: float) -> api.Dataset:
    """Until it has been read."""
    return _show(await caller.wait(caller.service.datasets, id, seconds))


def newest(
    caller: Caller, *, limit: int = PAGE, cursor: str | None = None
) -> api.Page[api.Dataset]:
    with caller.read() as db:
        own = select(DatasetRecord).filter_by(project_id=caller.project)
        return paged(db, own, _show, limit=limit, cursor=cursor)


def delete(caller: Caller, *, id: str, with_experiments: bool = False) -> None:
    with caller.write() as db:
        caller.lock_project(db)
        dataset = caller.get(db, DatasetRecord, id)
        users = db.scalar(select(func.count()).where(ExperimentRecord.dataset_id == id))
        if users and not with_experiments:
            raise Conflict(
                f"{users:,} experiment(s) stand on this dataset; delete them first, or add "
                "`?with_experiments=true`"
            )
        remove_dataset(db, dataset)


def resolve(caller: Caller, *, id_or_name: str) -> str:
    """The id of a dataset that is ready. A name means its newest upload, and never an older one."""
    own = DatasetRecord.project_id == caller.project
    with caller.read() as db:
        named = select(DatasetRecord).join(UploadRecord).where(own, UploadRecord.name == id_or_name)
        dataset = db.scalar(
            select(DatasetRecord).where(own, DatasetRecord.id == id_or_name)
        ) or db.scalar(named.order_by(UploadRecord.uploaded_at.desc()).limit(1))
        if dataset is None:
            recent = (
                select(UploadRecord.name)
                .join(DatasetRecord)
                .where(own)
                .order_by(UploadRecord.uploaded_at.desc())
            )
            names = dict.fromkeys(db.scalars(recent.limit(20)))
            fault = unknown("dataset", id_or_name, names) if names else "upload a dataset first"
            raise Refusal(fault, field="dataset")
    if dataset.status == "reading":
        raise Conflict(f"dataset {dataset.id} is still being read; wait for it", field="dataset")
    if dataset.status == "failed":
        raise Refusal(f"dataset {dataset.id} could not be read: {dataset.error}", field="dataset")
    return dataset.id


def _show(row: DatasetRecord) -> api.Dataset:
    reading = row.reading or {}
    counts = {key: reading.get(key) for key in ("users", "items", "ratings", "scale", "feedback")}
    return api.Dataset.model_validate(vars(row) | counts)
