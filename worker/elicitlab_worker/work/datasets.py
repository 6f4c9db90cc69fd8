"""The `read` job: from uploaded files to a stored dataset, or to its repair."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlalchemy import update

from elicitlab.data.reading import ReadLimits, ReadOptions, read_dataset
from elicitlab_worker.store import Store, files, jobs
from elicitlab_worker.store.store import dataset_checksum, repairable
from elicitlab_worker.store.tables import DatasetRecord, Job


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
            local["ratings"],
            local.get("items"),
            request.options,
            request.limits,
            users=local.get("users"),
        )
    contents = dataset.to_files()
    checksum = dataset_checksum(contents)
    # Another reader, or another spelling of the file, may have stored the same content before.
    with store.read() as db:
        ids = {job.dataset_id, *repairable(db, job.project_id, dataset.hash, checksum)}
    for id in ids:
        for name, path in files.dataset_paths(job.project_id, id).items():
            store.files.put(path, contents[name])
    sound = {"checksum": checksum, "error": None, "refusal": None}
    with jobs.write_with_lease(store, job, lock_project=True) as (db, job):
        row = jobs.end_reading(db, job)
        row.status, row.hash, row.reading = "ready", dataset.hash, reading.model_dump(mode="json")
        db.execute(update(DatasetRecord).where(DatasetRecord.id.in_(ids)).values(sound))
