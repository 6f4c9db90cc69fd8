"""Files that a worker makes of a finished experiment when they are first asked for."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import select

from elicitlab.simulation import ENGINE_VERSION
from elicitlab_worker.store import jobs
from elicitlab_worker.store.files import MissingFile, checksum, download_path
from elicitlab_worker.store.store import Store, Transaction
from elicitlab_worker.store.tables import DownloadRecord, ExperimentRecord, Job, new_id

RELEASE = f"{version('elicitlab')}, engine {ENGINE_VERSION}"

Kind = Literal["report.html", "report.md", "junit.xml", "audit.zip", "questionnaire.json"]


class Download(BaseModel, frozen=True):
    kind: Kind
    repeat: int = Field(0, description="Of an audit")
    strategy: str = Field("", description="Of a questionnaire")
    release: str = Field(default_factory=lambda: RELEASE, description="Of the API")
    memory_gb: float = Field(8, description="The API's limit, since workers have no setting for it")

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude={"memory_gb"}).encode()).hexdigest()


def find(store: Store, experiment: str, wanted: Download) -> DownloadRecord | None:
    with store.read() as db:
        return db.scalar(select(DownloadRecord).filter_by(experiment_id=experiment, key=wanted.key))


def request(
    db: Transaction, experiment: ExperimentRecord, wanted: Download, unusable: str | None
) -> DownloadRecord:
    """Returns the download's record, and starts a job to make the file if there was none.

    A record with the id `unusable` is replaced. The experiment must be locked.
    """
    same = {"experiment_id": experiment.id, "key": wanted.key}
    if record := db.scalar(select(DownloadRecord).filter_by(**same)):
        if record.id != unusable:
            return record
        remove(db, record)
    db.add(record := DownloadRecord(**same, id=new_id("dl"), project_id=experiment.project_id))
    job = Job(
        kind="download",
        project_id=experiment.project_id,
        dataset_id=experiment.dataset_id,
        experiment=experiment,
        state="ready",
        key=record.id,
        payload=wanted.model_dump_json(),
    )
    db.add(job)
    jobs.dispatch(db, experiment)
    return record


def remove(db: Transaction, record: DownloadRecord) -> None:
    if record.file:
        db.discard([download_path(record.project_id, record.file)])
    db.delete(record)
    db.flush()  # a new record with the same key may follow


def content(store: Store, record: DownloadRecord) -> Iterator[bytes]:
    return store.files.stream(download_path(record.project_id, str(record.file)))


def is_intact(store: Store, record: DownloadRecord) -> bool:
    """Whether it is ready, and its file is as it was written. This reads the whole file."""
    with suppress(MissingFile):
        return record.status == "ready" and checksum(content(store, record)) == record.checksum
    return False
