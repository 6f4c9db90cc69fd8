"""The database and the bulk files of one service, with the transactions that join them."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache

import polars as pl
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from elicitlab.data.dataset import Dataset
from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.store import tables
from elicitlab_worker.store.database import begin_writing, connect, migrate
from elicitlab_worker.store.files import Files, MissingFile, StorageError, checksum, dataset_paths


class Transaction(Session):
    """Tasks are sent and files deleted only once it has committed.

    Rows are locked in one order, so that no two writers wait for each other: the project, the
    experiment or dataset, the job.
    """

    to_send: list[int]
    to_delete: list[str]
    has_news = False
    """Whether it ends work or opens a turn, which is what long polls wait for."""

    def lock_project(self, project: str) -> tables.ProjectRecord | None:
        """Held to add or delete what experiments share: datasets and finished units."""
        return self.get(tables.ProjectRecord, project, with_for_update={"key_share": True})

    def discard(self, paths: Iterable[str]) -> None:
        self.to_delete.extend(paths)


class Store:
    def __init__(self, settings: Settings, send: Callable[[int], None] = lambda _: None) -> None:
        """`send` hands a job's id to the broker."""
        self.engine, self.files, self._send = connect(settings), Files(settings), send
        # Threads queue here, since SQLite would have them sleep and try again.
        self._writer = threading.Lock() if self.engine.name == "sqlite" else nullcontext()
        self._loader, self._cached = threading.Lock(), lru_cache(maxsize=2)(self.load)
        self.on_news: set[Callable[[], None]] = set()
        """Called after this process has committed a transaction that `has_news`."""
        migrate(self.engine)

    def read(self) -> Session:
        """It opens no transaction, so a slow reader holds nothing up."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._writer, Transaction(self.engine, expire_on_commit=False) as db, db.begin():
            db.to_send, db.to_delete = [], []
            begin_writing(db.connection())
            yield db
        for job in db.to_send:
            self._send(job)
        for listener in list(self.on_news) if db.has_news else ():
            listener()
        self.files.delete(db.to_delete)

    def dataset(self, id: str) -> Dataset:
        """The same object each time, because the engine caches by its identity."""
        with self._loader:
            return self._cached(id)

    def load(self, id: str) -> Dataset:
        """From its files, past the cache. Damage is noted in its row, for an upload to repair."""
        with self.read() as db:
            row = db.get(tables.DatasetRecord, id)
        if row is None or row.reading is None:
            raise StorageError("the dataset has been deleted")
        try:
            paths = dataset_paths(row.project_id, id)
            files = {name: self.files.get(path) for name, path in paths.items()}
        except MissingFile:
            cause = "a file is missing (do the API and all workers share one storage?)"
        else:
            if dataset := _if_intact(files, row, row.reading):
                return dataset
            cause = "a stored file is not as it was written"
        message = f"dataset {id} is damaged: {cause}; upload the same files again to repair it"
        with self.write() as db:
            db.execute(update(tables.DatasetRecord).filter_by(id=id).values(error=message))
        raise Refusal(message, field="dataset")


def dataset_checksum(files: Mapping[str, bytes]) -> str:
    return " ".join(checksum([files[name]]) for name in Dataset.FILES)


def repairable(db: Session, project: str, hash: str | None, checksum: str | None) -> list[str]:
    """The ids of the damaged datasets that files with this hash and checksum would restore.

    The hash leaves out the titles, so the checksum must match too, if the dataset has one.
    """
    table = tables.DatasetRecord
    same = select(table.id).filter_by(project_id=project, hash=hash)
    same = same.where((table.checksum == checksum) | table.checksum.is_(None))
    return list(db.scalars(same.where(table.error.is_not(None))))


def _if_intact(
    files: dict[str, bytes], row: tables.DatasetRecord, reading: tables.Json
) -> Dataset | None:
    # The checksum comes first, since one wrong byte can make a Parquet decoder abort its process.
    if row.checksum not in (None, dataset_checksum(files)):
        return None
    try:
        scale, feedback = tuple(reading["scale"]), reading["feedback"]
        dataset = Dataset.from_files(files, scale=scale, feedback=feedback)
        return dataset if row.checksum or dataset.hash == row.hash else None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
