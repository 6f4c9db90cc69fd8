"""Cancels the experiments of a command that was killed, and so could not cancel them itself.

A command with a service of its own locks a file in the data folder for each experiment that it
submits. The operating system releases the lock when the process ends, however it ends.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from elicitlab.api import ENDED
from elicitlab.settings import Settings
from elicitlab_worker.store import Store, jobs
from elicitlab_worker.store.tables import ExperimentRecord

log = logging.getLogger(__name__)


@contextmanager
def owning_experiments(store: Store, settings: Settings) -> Iterator[Callable[[str], None]]:
    """Yields a function to call with each new experiment's id, before it is committed."""
    with ExitStack() as locks:
        locks.callback(cancel_orphans, store, settings)

        def own(experiment: str) -> None:
            settings.make_data_dir()
            locks.enter_context(FileLock(_folder(settings) / experiment, thread_local=False))

        yield own


def cancel_orphans(store: Store, settings: Settings) -> None:
    for file in _folder(settings).glob("*"):
        with suppress(Timeout, PermissionError):  # the command is alive, or is another user's
            # In the order in which a submission takes them, or each could wait for the other.
            with store.write() as db, FileLock(file, blocking=False):
                experiment = db.get(ExperimentRecord, file.name, with_for_update=True)
                if experiment and experiment.status not in ENDED:
                    log.info(
                        "experiment cancelled: its command has ended",
                        extra={"experiment": experiment.id},
                    )
                    jobs.end(db, experiment, "cancelled")
            file.unlink(missing_ok=True)


def _folder(settings: Settings) -> Path:
    return settings.data_dir / "locks"
