"""The two places for bulk files: a folder, and an S3 bucket."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import SplitResult, parse_qsl, unquote

from obstore.exceptions import BaseError
from obstore.store import S3Store

from elicitlab.errors import Refusal

S3_SILENCE = timedelta(seconds=30)
"""A transfer may take any time, and fails only when no byte has come for this long."""

_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_CHUNK_BYTES = 2**20


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        _make_folder(root)

    def put(self, path: str, content: bytes | IO[bytes]) -> None:
        target = self._root / path
        _make_folder(target.parent)
        draft = target.with_name(f"{target.name}#{secrets.token_hex(4)}")
        try:
            with draft.open("wb") as file:
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    shutil.copyfileobj(content, file)
                file.flush()
                os.fsync(file)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        _sync_folder(target.parent)

    def get(self, path: str) -> bytes:
        return (self._root / path).read_bytes()

    def stream(self, path: str) -> Iterator[bytes]:
        with (self._root / path).open("rb") as file:
            yield from chunks(file)

    def delete(self, paths: Iterable[str]) -> None:
        for path in paths:
            (self._root / path).unlink(missing_ok=True)

    def written_at(self, prefix: str) -> Iterator[tuple[str, datetime]]:
        for file in filter(Path.is_file, (self._root / prefix).rglob("*")):
            with suppress(FileNotFoundError):  # deleted since it was listed
                moment = datetime.fromtimestamp(file.stat().st_mtime, UTC)
                yield file.relative_to(self._root).as_posix(), moment


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once the folder that lists it has been flushed."""
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class Bucket:
    """What the URL leaves out comes from the `AWS_*` variables."""

    def __init__(self, url: SplitResult) -> None:
        config: dict[str, Any] = dict(parse_qsl(url.query))
        if url.username and url.password:
            config["access_key_id"] = unquote(url.username)
            config["secret_access_key"] = unquote(url.password)
        # obstore's `timeout` covers a whole transfer, and cannot be switched off.
        client: dict[str, Any] = {"timeout": timedelta(days=1), "read_timeout": S3_SILENCE}
        endpoints = config.get("endpoint"), *map(os.environ.get, _ENDPOINT_VARIABLES)
        if endpoint := next(filter(None, endpoints), None):
            config["endpoint"] = config["aws_endpoint_url_s3"] = endpoint
            client["allow_http"] = endpoint.startswith("http://")
        config["client_options"] = client
        config["retry_config"] = {"retry_timeout": timedelta(seconds=20)}
        try:
            self._store = S3Store(url.hostname, prefix=url.path.strip("/") or None, **config)
        except BaseError as error:
            cause = str(error).partition("\n")[0]
            raise Refusal(f"check ELICITLAB_STORAGE_URL and the AWS_ variables: {cause}") from None

    def put(self, path: str, content: bytes | IO[bytes]) -> None:
        self._store.put(path, content)

    def get(self, path: str) -> bytes:
        return self._store.get(path).bytes().to_bytes()

    def stream(self, path: str) -> Iterator[bytes]:
        return map(bytes, self._store.get(path).stream(min_chunk_size=_CHUNK_BYTES))

    def delete(self, paths: Iterable[str]) -> None:
        if paths := list(paths):
            self._store.delete(paths)

    def written_at(self, prefix: str) -> Iterator[tuple[str, datetime]]:
        for batch in self._store.list(prefix, chunk_size=1000):
            yield from ((one["path"], one["last_modified"]) for one in batch)
