"""The `read` job: from uploaded files to a stored dataset."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from elicitlab.data.reading import ReadLimits, ReadOptions, read_dataset
from elicitlab_worker.store import Store, files, jobs
from elicitlab_worker.store.tables import Job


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
        store.files.put(paths[name], content)
    with jobs.write_with_lease(store, job) as (db, job):
        row = jobs.end_reading(db, job)
        row.status, row.hash, row.reading = "ready", digest, reading.model_dump(mode="json")
