"""`tests/app/cli/test_run.py` has a command that is really killed."""

from contextlib import contextmanager

from filelock import FileLock

from elicitlab.settings import Settings
from elicitlab_worker.orphans import cancel_orphans
from elicitlab_worker.store import Store


def test_a_sweep_that_waits_for_a_submission_does_not_hold_its_lock(tmp_path):
    """The submission holds the database, has made its file, and is about to lock that."""
    settings = Settings(data_dir=tmp_path, database_url=None, storage_url=None)
    (tmp_path / "locks").mkdir()
    (tmp_path / "locks/exp_1").touch()
    submission = FileLock(tmp_path / "locks/exp_1", blocking=False)

    class BusyStore(Store):
        @contextmanager
        def write(self):
            submission.acquire()
            with super().write() as db:
                yield db

    cancel_orphans(store := BusyStore(settings), settings)
    store.engine.dispose()
    assert submission.is_locked and (tmp_path / "locks/exp_1").exists()
    submission.release()
