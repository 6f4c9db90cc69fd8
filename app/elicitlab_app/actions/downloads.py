"""Reports, audits and questionnaires. A worker makes each once, and the API only passes it on."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from elicitlab.errors import Refusal
from elicitlab_app.actions.results import succeeded
from elicitlab_app.observing import readiness
from elicitlab_app.problems import NotFound, NoWorker, WorkerFailed
from elicitlab_app.service import Caller, Service
from elicitlab_worker.store import downloads
from elicitlab_worker.store.downloads import Download
from elicitlab_worker.store.tables import DownloadRecord

CHECK_WORKERS_SECONDS = 15.0
"""A request waits for as long as its file takes, and looks this often whether any worker is up."""


class File(NamedTuple):
    name: str
    size: int
    content: Iterator[bytes]


_ERRORS = {"absent": NotFound, "refused": Refusal, "failed": WorkerFailed}


async def get(caller: Caller, *, id: str, wanted: Download) -> File:
    """Waits until it is made. One that failed before, or whose file is damaged, is made again."""
    service = caller.service
    wanted = wanted.model_copy(update={"memory_gb": service.limits.memory_gb})
    record: DownloadRecord | None = None
    while record is None:  # another request may replace a record that has just failed
        requested = await asyncio.to_thread(_request, caller, id, wanted)
        record = await _once_finished(service, requested)
    if record.status != "ready":
        raise _ERRORS[record.status](str(record.error))
    return File(str(record.file_name), record.size or 0, downloads.content(service.store, record))


def _request(caller: Caller, id: str, wanted: Download) -> DownloadRecord:
    store = caller.service.store
    with caller.read() as reader:
        succeeded(caller, reader, id)
    found = downloads.find(store, id, wanted)
    if found and (found.status == "making" or downloads.is_intact(store, found)):
        return found
    with caller.write("read") as db:
        experiment = succeeded(caller, db, id, lock=True)
        return downloads.request(db, experiment, wanted, unusable=found.id if found else None)


async def _once_finished(service: Service, record: DownloadRecord | None) -> DownloadRecord | None:
    while record and record.status == "making":
        await service.downloads.wait(record.id, CHECK_WORKERS_SECONDS)
        record = await service.downloads.rows.get(record.id)
        if record and record.status == "making" and not await _has_workers(service):
            raise NoWorker("no worker is running to make this file; see /readyz, and try again")
    return record


async def _has_workers(service: Service) -> bool:
    return not service.downloads.closed and (await asyncio.to_thread(readiness, service))["workers"]
