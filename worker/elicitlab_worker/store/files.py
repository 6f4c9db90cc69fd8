"""Bulk files, in a folder or in S3. Each is written once, before the row that names it."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from elicitlab.data.dataset import Dataset
from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab.turns import Turn

log = logging.getLogger(__name__)

UPLOADS = ("ratings", "items", "users")


# Paths begin with the project's id, which is random: databases that share a storage by mistake
# never take each other's files for left-overs.
def upload_paths(project: str, dataset: str) -> dict[str, str]:
    return {name: f"{project}/uploads/{dataset}.{name}" for name in UPLOADS}


def dataset_paths(project: str, dataset: str) -> dict[str, str]:
    return {name: f"{project}/datasets/{dataset}.{name}" for name in Dataset.FILES}


def turn_paths(project: str, turn: str) -> dict[str, str]:
    return {name: f"{project}/turns/{turn}.{name}.parquet" for name in Turn.TABLES}


def answer_path(project: str, turn: str, digest: str) -> str:
    return f"{project}/answers/{turn}.{digest}.json"


def trace_path(project: str, trace: str) -> str:
    return f"{project}/traces/{trace}"


class StorageError(Exception):
    """The message is fit for users: it names the cause, and no path or host."""


class Files:
    def __init__(self, settings: Settings) -> None:
        self._folder: Path | None = None
        self._store: LocalStore | S3Store
        url = urlsplit(settings.storage_url or (settings.make_data_dir() / "files").as_uri())
        if url.scheme == "file" and not url.netloc:
            self._folder = Path(unquote(url.path))
            self._folder.mkdir(parents=True, exist_ok=True)
            self._store = LocalStore(self._folder)
        elif url.scheme == "s3" and url.hostname:
            config: dict[str, Any] = dict(parse_qsl(url.query))
            if url.username and url.password:
                config["access_key_id"] = unquote(url.username)
                config["secret_access_key"] = unquote(url.password)
            if config.get("endpoint", "").startswith("http://"):
                config["client_options"] = {"allow_http": True}
            config["retry_config"] = {"retry_timeout": timedelta(seconds=20)}
            self._store = S3Store(url.hostname, prefix=url.path.strip("/") or None, **config)
        else:
            raise Refusal("write ELICITLAB_STORAGE_URL as file:///folder or s3://bucket/prefix")

    def put(self, path: str, content: bytes | IO[bytes], *, flush: bool = False) -> None:
        """With `flush` a local file outlasts a power cut, as any file in S3 does."""
        with _explained("written"):
            whole = self._folder is not None and isinstance(content, bytes)
            self._store.put(path, content, use_multipart=False if whole else None)
            if flush and self._folder:
                with (self._folder / path).open("rb+") as file:
                    os.fsync(file)

    def get(self, path: str) -> bytes:
        with _explained("read"):
            return self._store.get(path).bytes().to_bytes()

    def download(self, path: str, target: Path) -> Path:
        with _explained("copied"), target.open("wb") as file:
            file.writelines(self._store.get(path).stream())
        return target

    def delete(self, paths: Iterable[str]) -> None:
        """Never fails: what stays behind, the next clean-up finds."""
        paths = list(paths)
        try:
            if self._folder:
                for path in paths:
                    (self._folder / path).unlink(missing_ok=True)
            elif paths:
                self._store.delete(paths)
        except (BaseError, OSError) as error:
            log.warning("files were not deleted: %s", error)

    def older_than(self, moment: datetime, project: str) -> Iterator[str]:
        if not self._folder:
            with _explained("listed"):
                for batch in self._store.list(project, chunk_size=1000):
                    yield from (one["path"] for one in batch if one["last_modified"] < moment)
            return
        for file in (self._folder / project).glob("*/*"):  # obstore hides half-written files
            with suppress(FileNotFoundError):
                if file.stat().st_mtime < moment.timestamp():
                    yield file.relative_to(self._folder).as_posix()


@contextmanager
def _explained(verb: str) -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        code = re.search(r"(?:os error|Errno) (\d+)", str(error))
        cause = os.strerror(int(code[1])) if code else "the storage refused, or did not answer"
        if isinstance(error, FileNotFoundError):
            cause = "it is missing; do the API and all workers share one storage?"
        raise StorageError(f"a file could not be {verb}: {cause}") from error
