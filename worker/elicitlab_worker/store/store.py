"""The database and the bulk files of one service, with the transactions that join them."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache

from sqlalchemy.orm import Session

from elicitlab.data.dataset import Dataset
from elicitlab.settings import Settings
from elicitlab_worker.store import tables
from elicitlab_worker.store.database import begin_writing, connect, migrate
from elicitlab_worker.store.files import Files, StorageError, dataset_paths


class Transaction(Session):
    """Tasks are sent and files deleted only once it has committed.

    Rows are locked in one order, so that no two writers wait for each other: the project, the
    experiment or dataset, the job.
    """

    to_send: list[int]
    to_delete: list[str]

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
        self._loader, self._cached = threading.Lock(), lru_cache(maxsize=2)(self._load)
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
        self.files.delete(db.to_delete)

    def dataset(self, id: str) -> Dataset:
        """The same object each time, because the engine caches by its identity."""
        with self._loader:
            return self._cached(id)

    def _load(self, id: str) -> Dataset:
        with self.read() as db:
            row = db.get(tables.DatasetRecord, id)
        if row is None or row.reading is None:
            raise StorageError("the dataset has been deleted")
        paths = dataset_paths(row.project_id, id)
        return Dataset.from_files(
            {name: self.files.get(path) for name, path in paths.items()},
            scale=tuple(row.reading["scale"]),
            feedback=row.reading["feedback"],
        )
