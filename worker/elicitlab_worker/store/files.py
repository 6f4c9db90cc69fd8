"""Bulk files, in a folder or in S3. Each is written once, before the record that names it."""

import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit
from urllib.request import url2pathname

from obstore.exceptions import BaseError

from elicitlab.data.dataset import Dataset
from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab.turns import Turn
from elicitlab_worker.store.backends import Bucket, Folder
from elicitlab_worker.store.tables import TurnRecord

log = logging.getLogger(__name__)

UPLOADS = ("ratings", "items", "users")

_MISSING = "it is missing; do the API and all workers share one storage?"
# obstore tells these apart only in its messages, which also hold the host and the path.
_S3_CAUSES = {
    "NoSuchBucket": "the bucket does not exist",
    "/latest/(api/token|meta-data)": (
        "S3 has no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
        "since profiles are not read"
    ),
    "403 Forbidden|401 Unauthorized": "S3 refused the credentials",
    "InvalidCertificate": "the certificate of the S3 endpoint is not trusted",
    "ConnectionRefused": "the S3 endpoint refused the connection",
    "TimedOut": "S3 did not answer in time",
}


# Paths begin with the project's id, which is random. So if two services share a storage, the
# clean-up of one never deletes the other's files.
def upload_paths(project: str, dataset: str) -> dict[str, str]:
    return {name: f"{project}/uploads/{dataset}.{name}" for name in UPLOADS}


def dataset_paths(project: str, dataset: str) -> dict[str, str]:
    return {name: f"{project}/datasets/{dataset}.{name}" for name in Dataset.FILES}


def turn_paths(project: str, turn: TurnRecord) -> dict[str, str]:
    """The later turns of an adaptive interview share the first one's training tables."""
    first = turn.info.get("same_data_as") or turn.id
    owners = {name: first if name in Turn.TRAINING_TABLES else turn.id for name in Turn.TABLES}
    return {name: f"{project}/turns/{owner}.{name}.parquet" for name, owner in owners.items()}


def answer_path(project: str, turn: str, digest: str) -> str:
    return f"{project}/answers/{turn}.{digest}.json"


def trace_path(project: str, trace: str) -> str:
    return f"{project}/traces/{trace}"


def download_path(project: str, file: str) -> str:
    return f"{project}/downloads/{file}"


def marker_path(service_id: str) -> str:
    """An empty file that the API writes, and that workers look for."""
    return f"services/{service_id}"


def checksum(chunks: Iterable[bytes]) -> str:
    crc = 0
    for chunk in chunks:
        crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"


class StorageError(Exception):
    """The message is fit for users: it names the cause, and no path or host."""


class MissingFile(StorageError):
    """The storage works, and has no such file."""


class Files:
    def __init__(self, settings: Settings) -> None:
        self._backend: Folder | Bucket
        url = urlsplit(settings.storage_url or "")
        if not settings.storage_url:
            self._backend = Folder(settings.make_data_dir() / "files")
        elif url.scheme == "file" and not url.netloc:
            self._backend = Folder(Path(url2pathname(url.path)).absolute())
        elif url.scheme == "s3" and url.hostname:
            self._backend = Bucket(url)
        else:
            raise Refusal("write ELICITLAB_STORAGE_URL as file:///folder or s3://bucket/prefix")

    def put(self, path: str, content: bytes | IO[bytes]) -> None:
        """The file appears whole or not at all. Once this returns, it survives a power cut."""
        with _as_storage_error("written"):
            self._backend.put(path, content)

    def get(self, path: str) -> bytes:
        with _as_storage_error("read"):
            return self._backend.get(path)

    def exists(self, path: str) -> bool:
        """For small files only, since it reads the file."""
        with _as_storage_error("read"):
            try:
                self._backend.get(path)
            except FileNotFoundError:
                return False
        return True

    def download(self, path: str, target: Path) -> Path:
        with _as_storage_error("copied"), target.open("wb") as file:
            file.writelines(self._backend.stream(path))
        return target

    def stream(self, path: str) -> Iterator[bytes]:
        with _as_storage_error("read"):
            yield from self._backend.stream(path)

    def delete(self, paths: Iterable[str]) -> None:
        """Never raises. The sweeper's next clean-up deletes what is left."""
        try:
            self._backend.delete(paths)
        except (BaseError, OSError) as error:
            log.warning("files were not deleted: %s", error)

    def written_at(self, prefix: str) -> dict[str, datetime]:
        """When each file under the prefix was written, by path. Half-written files count too."""
        with _as_storage_error("listed"):
            return dict(self._backend.written_at(prefix))


@contextmanager
def _as_storage_error(verb: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        kind = MissingFile if _cause(error) == _MISSING else StorageError
        raise kind(f"a file could not be {verb}: {_cause(error)}") from error


def _cause(error: BaseError | OSError) -> str:
    for pattern, cause in _S3_CAUSES.items():
        if re.search(pattern, str(error)):
            return cause
    if isinstance(error, FileNotFoundError):
        return _MISSING
    return getattr(error, "strerror", None) or "the storage refused, or did not answer"
