import os
import threading
import time
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import sqlalchemy as sa

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.store import backends
from elicitlab_worker.store.files import Files, StorageError
from tests.servers import free_port
from tests.worker.store.bench import Bench


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def bucket_at(endpoint):
    return Files(Settings(storage_url=f"s3://key:secret@bucket?endpoint={endpoint}"))


@contextmanager
def slow_server(status=200, pauses=()):
    """Answers each request with one byte after each pause. Yields its address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", str(len(pauses)))
            self.send_header("Last-Modified", self.date_time_string())
            self.end_headers()
            for pause in pauses:
                time.sleep(pause)
                self.wfile.write(b"x")

        do_PUT = do_GET  # noqa: N815

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_each_file_and_its_name_are_on_disk_before_the_next_commit(tmp_path, monkeypatch):
    flushed, fsync, root, checked = {}, os.fsync, tmp_path / "files", set()

    def state(path):
        return {one.name for one in path.iterdir()} if path.is_dir() else path.stat().st_size

    def record(file):
        descriptor = file if isinstance(file, int) else file.fileno()
        inode = os.fstat(descriptor).st_ino
        path = next(one for one in [tmp_path, *tmp_path.rglob("*")] if one.stat().st_ino == inode)
        flushed[inode] = state(path)
        fsync(file)

    def check(connection):
        for path in root.rglob("*"):
            assert path.name in flushed[path.parent.stat().st_ino]
            assert path.is_dir() or flushed[path.stat().st_ino] == state(path)
            checked.add(path.parent.name)
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL

    monkeypatch.setattr(os, "fsync", record)
    sa.event.listen(
        sa.Engine, "commit", own := lambda c: str(tmp_path) in str(c.engine.url) and check(c)
    )
    try:
        with Bench(Settings(data_dir=tmp_path, database_url=None, storage_url=None)) as bench:
            id = bench.submit(repeats=1, strategies=["external"])
            bench.finish()
            assert bench.status(id).status == "waiting"
    finally:
        sa.event.remove(sa.Engine, "commit", own)
    assert {"uploads", "datasets", "traces", "turns"} <= checked


def test_a_file_url_is_decoded(tmp_path):
    Files(Settings(storage_url=(tmp_path / "a b%").as_uri())).put("p/f", b"x")
    assert (tmp_path / "a b%/p/f").read_bytes() == b"x"


@pytest.mark.parametrize("in_s3", [False, True])
def test_both_backends_behave_alike(request, tmp_path, in_s3):
    url = request.getfixturevalue("s3").url if in_s3 else (tmp_path / "files").as_uri()
    files = Files(Settings(storage_url=url))
    files.put("p/kind/a", b"first")
    files.put("q/kind/a", b"")
    with files.download("p/kind/a", Path(tmp_path, "copy")).open("rb") as copy:
        files.put("p/kind/b", copy)
    files.delete(["p/kind/a", "p/kind/never"])
    assert (list(files.written_at("p")), files.get("p/kind/b")) == (["p/kind/b"], b"first")
    assert (files.exists("q/kind/a"), files.exists("p/kind/a")) == (True, False)
    with pytest.raises(StorageError, match="it is missing"):
        files.get("p/kind/a")


def test_a_read_from_s3_may_be_slow_but_not_silent(monkeypatch):
    monkeypatch.setattr(backends, "S3_SILENCE", timedelta(seconds=1))
    with slow_server(pauses=[0.1] * 13) as endpoint:
        assert (files := bucket_at(endpoint)).get("f") == b"x" * 13
    assert files._backend._store.client_options["timeout"] == "1day"  # not the default of 30 s
    with slow_server(pauses=[0, 1.6]) as endpoint, pytest.raises(StorageError, match="in time"):
        bucket_at(endpoint).get("f")


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"])
def test_a_plain_http_endpoint_may_come_from_the_environment(s3, monkeypatch, variable):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv(variable, s3.endpoint)
    Files(Settings(storage_url=f"s3://{s3.name}")).put("from-variables", b"")
    monkeypatch.setenv(variable, f"http://127.0.0.1:{free_port()}")
    Files(Settings(storage_url=s3.url)).put("from-url", b"")
    assert {one.key for one in s3.objects.all()} == {"from-variables", "lab/from-url"}


def test_a_failure_of_s3_names_its_cause(s3):
    with pytest.raises(StorageError, match="bucket does not exist"):
        bucket_at(s3.endpoint).put("f", b"")
    with pytest.raises(Refusal, match=r"ELICITLAB_STORAGE_URL.*regoin"):
        bucket_at(f"{s3.endpoint}&regoin=eu-west-1")
    with slow_server(403) as endpoint:
        with pytest.raises(StorageError, match="refused the credentials"):
            bucket_at(endpoint).get("f")
        # With no key, obstore asks the metadata service, which here is the same test server.
        keyless = f"s3://bucket?endpoint={endpoint}&metadata_endpoint={endpoint}"
        with pytest.raises(StorageError, match="set AWS_ACCESS_KEY_ID") as failed:
            Files(Settings(storage_url=keyless)).get("f")
        assert f"{endpoint}/latest/" in str(failed.value.__cause__)
