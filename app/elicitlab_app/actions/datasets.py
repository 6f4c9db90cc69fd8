"""Datasets. The API only stores an upload; a worker reads it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Any

from fastapi.concurrency import run_in_threadpool
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, aliased

from elicitlab import api
from elicitlab.data.reading import ReadLimits, ReadOptions
from elicitlab.data.reading.record import READER_VERSION
from elicitlab.errors import Refusal, unknown
from elicitlab_app.actions.paging import PAGE, paged
from elicitlab_app.problems import Conflict, NotFound, WorkerFailed
from elicitlab_app.service import Caller, digest
from elicitlab_worker.store import Store, jobs
from elicitlab_worker.store.files import upload_paths
from elicitlab_worker.store.removal import remove_dataset
from elicitlab_worker.store.store import Transaction, repairable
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
    caller: Caller, *, files: Mapping[str, IO[bytes]], name: str, options: ReadOptions
) -> tuple[api.Dataset, bool]:
    """Takes files by their kind, and waits a while for the worker. Also says if the dataset is new.

    Unreadable files raise the reader's `Refusal`.
    """
    while True:
        before = await run_in_threadpool(_newest_named, caller, name)
        id, is_new = await run_in_threadpool(_accept, caller, files, name, options)
        with suppress(NotFound):  # another upload has withdrawn it
            dataset = await wait(caller, id=id, seconds=READING_SECONDS)
            if dataset.status == "failed":
                raise await run_in_threadpool(_withdraw, caller, id, name)
            replaces = before.id if before and before.hash and before.id != id else None
            return dataset.model_copy(update={"name": name, "replaces": replaces}), is_new


def _accept(
    caller: Caller, files: Mapping[str, IO[bytes]], name: str, options: ReadOptions
) -> tuple[str, bool]:
    """Stores the files and has them read, unless an intact dataset has come from the same."""
    caller.require("write")
    store = caller.service.store
    hashes = {kind: _sha256(file) for kind, file in files.items()}
    chosen = options.model_dump_json(exclude_defaults=True)
    fingerprint = digest(f"{READER_VERSION} {hashes} {chosen}")
    same = select(DatasetRecord).filter_by(project_id=caller.project, fingerprint=fingerprint)
    same = same.where((DatasetRecord.status != "failed") | DatasetRecord.hash.is_not(None))

    def give_name(db: Transaction, dataset: DatasetRecord) -> None:
        dataset.name = name
        db.merge(UploadRecord(dataset_id=dataset.id, name=name, uploaded_at=now()))
        _forget_refused(caller, db, name)

    with caller.read() as reader:
        stored = reader.scalar(same)
    if stored and not _needs_repair(store, stored):
        with caller.write() as db:
            caller.lock_project(db)
            if dataset := db.scalar(same):
                give_name(db, dataset)
                return dataset.id, False
        stored = None
    paths = upload_paths(caller.project, id := stored.id if stored else new_id("ds"))
    for kind, file in files.items():
        file.seek(0)
        store.files.put(paths[kind], file)
    with caller.write() as db:
        caller.lock_project(db)
        new = DatasetRecord(id=id, project_id=caller.project, name=name, fingerprint=fingerprint)
        dataset = db.scalar(same) or new
        if dataset.id != id:  # the same files came in meanwhile
            db.discard(paths.values())
        elif dataset.status != "reading":
            dataset.status = "reading"
            db.add(dataset)
            db.flush()
            _start_reading(caller, db, id, list(files), options)
        give_name(db, dataset)
    return dataset.id, dataset is new


def _start_reading(
    caller: Caller, db: Transaction, id: str, uploads: list[str], options: ReadOptions
) -> None:
    limits = {key: getattr(caller.service.limits, key) for key in ReadLimits.model_fields}
    request = ReadRequest(uploads=uploads, options=options, limits=ReadLimits(**limits))
    job = Job(kind="read", state="ready", project_id=caller.project, dataset_id=id)
    job.payload = request.model_dump_json()
    db.add(job)
    db.flush()
    jobs.send(db, job)


def _sha256(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def _needs_repair(store: Store, stored: DatasetRecord) -> bool:
    """Whether its files are damaged, or those of another dataset with the same content."""
    if stored.status != "ready":
        return stored.status == "failed"
    with suppress(Refusal):  # which has marked its row
        store.load(stored.id)
    with store.read() as db:
        return bool(repairable(db, stored.project_id, stored.hash, stored.checksum))


def _withdraw(caller: Caller, id: str, name: str) -> Exception:
    with caller.write() as db:
        caller.lock_project(db)
        dataset = caller.get(db, DatasetRecord, id)
        _forget_refused(caller, db, name)
    return Refusal(**dataset.refusal) if dataset.refusal else WorkerFailed(str(dataset.error))


def _forget_refused(caller: Caller, db: Transaction, name: str) -> None:
    """A refused upload stays only while it keeps an older dataset from answering to its name."""
    named = db.scalars(_by_name(caller, name)).all()
    refused = [one for one in named if one.status == "failed" and one.hash is None]
    for one in refused:
        if len(refused) == len(named) or not _names(db, one):
            remove_dataset(db, one)


def get(caller: Caller, *, id: str) -> api.Dataset:
    with caller.read() as db:
        return _show(db, caller.get(db, DatasetRecord, id))


async def wait(caller: Caller, *, id: str, seconds: float) -> api.Dataset:
    """Until it has been read."""
    await caller.wait(caller.service.datasets, id, seconds)
    return await run_in_threadpool(get, caller, id=id)


def newest(
    caller: Caller, *, limit: int = PAGE, cursor: str | None = None
) -> api.Page[api.Dataset]:
    with caller.read() as db:
        own = select(DatasetRecord).filter_by(project_id=caller.project)
        return paged(db, own, partial(_show, db), limit=limit, cursor=cursor)


def delete(caller: Caller, *, id: str, with_experiments: bool = False) -> None:
    with caller.write() as db:
        caller.lock_project(db)
        dataset = caller.get(db, DatasetRecord, id)
        count = db.scalar(select(func.count()).where(ExperimentRecord.dataset_id == id))
        if count and not with_experiments:
            raise Conflict(
                f"{count:,} experiment(s) stand on this dataset; delete them first, or add "
                "`with_experiments=true` (`--with-experiments` on the command line)"
            )
        remove_dataset(db, dataset)


def resolve(caller: Caller, *, id_or_name: str) -> str:
    """The id of a dataset that is ready. A name means its newest upload, and never an older one."""
    own = DatasetRecord.project_id == caller.project
    with caller.read() as db:
        dataset = db.scalar(select(DatasetRecord).where(own, DatasetRecord.id == id_or_name))
        dataset = dataset or db.scalar(_by_name(caller, id_or_name).limit(1))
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
        raise Refusal(
            f"the upload of {dataset.name!r} as {dataset.id} was refused, and no older one stands "
            f"in; upload it again, or delete that one. The cause: {dataset.error}",
            field="dataset",
        )
    return dataset.id


def _by_name(caller: Caller, name: str) -> Select[DatasetRecord]:
    """Those that were uploaded under a name, the one that it means first."""
    named = select(DatasetRecord).filter_by(project_id=caller.project).join(UploadRecord)
    return named.where(UploadRecord.name == name).order_by(UploadRecord.uploaded_at.desc())


def _newest_named(caller: Caller, name: str) -> DatasetRecord | None:
    with caller.read() as db:
        return db.scalar(_by_name(caller, name).limit(1))


def _names(db: Session, row: DatasetRecord) -> list[str]:
    """Those of its names that no later upload has taken."""
    later = aliased(UploadRecord)
    taken = select(later).join(DatasetRecord).where(DatasetRecord.project_id == row.project_id)
    taken = taken.where(
        later.name == UploadRecord.name, later.uploaded_at > UploadRecord.uploaded_at
    )
    own = select(UploadRecord.name).filter_by(dataset_id=row.id).where(~taken.exists())
    return list(db.scalars(own.order_by(UploadRecord.name)))


def _show(db: Session, row: DatasetRecord) -> api.Dataset:
    reading = row.reading or {}
    counts = {key: reading.get(key) for key in ("users", "items", "ratings", "scale", "feedback")}
    return api.Dataset.model_validate(vars(row) | counts | {"names": _names(db, row)})
