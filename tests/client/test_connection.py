import subprocess
import sys
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest

from elicitlab import Client
from elicitlab.api import LONGEST_WAIT
from elicitlab.client import Refusal, ServiceError, connection
from elicitlab.client.connection import _token_for
from elicitlab.settings import Settings

HERE, THERE = "http://127.0.0.1:8000", "https://lab.example.org"


@pytest.mark.parametrize(
    ("url", "environment", "expected"),
    [
        (HERE, {}, "local"),
        ("http://localhost:1", {}, "local"),
        ("http://[::1]:1", {}, "local"),
        (THERE, {}, None),
        ("http://127.0.0.1.example.org", {}, None),
        (THERE, {"url": THERE}, None),
        (THERE, {"token": "set"}, "set"),
        (THERE, {"token": "set\n", "url": THERE + "/"}, "set"),
        (HERE, {"token": "set", "url": THERE}, "local"),
        ("http://lab.example.org", {"token": "set", "url": THERE}, None),
    ],
)
def test_a_token_goes_only_where_it_was_meant_to(project, url, environment, expected):
    (project / "token").write_text("local\n")
    try:
        token = _token_for(httpx.URL(url), None, Settings(data_dir=project, **environment))
    except Refusal:
        token = None
    assert token == expected


@pytest.mark.parametrize(
    ("url", "token"),
    [(HERE, "se\ncret"), (HERE, "secreté"), ("http://me:secret@127.0.0.1", "x"), (None, "secret")],
)
def test_a_malformed_url_or_token_is_refused_and_not_shown(project, url, token):
    with pytest.raises(Refusal) as refused:
        Client(url, token)
    assert "cret" not in str(refused.value)


def test_a_wrong_token_is_a_service_error(service):
    with pytest.raises(ServiceError) as error:
        next(Client(service.url, "wrong-secret").experiments())
    assert error.value.status == 401
    assert "secret" not in str(error.value)


def test_a_dead_service_is_named(dead_url):
    with pytest.raises(ServiceError, match=f"cannot reach {dead_url}"):
        Client(dead_url, "x", patience=0).experiment("1")


@pytest.fixture
def scripted(monkeypatch):
    """A server that gives some replies in turn, and a clock that only the client's sleep moves."""
    replies, slept = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, retry_after = replies.pop(0)
            self.send_response(status)
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(b"content")

    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept), time=lambda: 0)
    monkeypatch.setattr(connection, "time", clock)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        with Client(f"http://127.0.0.1:{server.server_port}", "x") as client:
            yield client, replies, slept
        server.shutdown()


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [((429, "45"), 45), ((503, formatdate(7, usegmt=True)), 7), ((429, "soon"), 0.1)],
)
def test_retry_after_is_honoured_from_the_first_call(scripted, reply, seconds):
    client, replies, slept = scripted
    replies += [reply, (200, None)]
    assert client.download("exp_1", "report.md") == b"content"
    assert slept == [seconds]


def test_a_wait_beyond_the_patience_ends_at_once(scripted):
    client, replies, slept = scripted
    replies.append((429, "3600"))
    with pytest.raises(ServiceError, match="429"):
        client.download("exp_1", "report.md")
    assert slept == []


def test_a_file_is_waited_for_beyond_a_proxys_time_out(scripted, monkeypatch):
    client, replies, _ = scripted
    replies += [(504, None)] * 20 + [(200, None)]
    with pytest.raises(ServiceError, match="504"):  # where the experiment cannot be had either
        client.download("exp_1", "report.md")
    monkeypatch.setattr(client, "experiment", lambda id: None)
    assert client.download("exp_1", "report.md") == b"content"


def test_the_longest_poll_ends_before_the_clients_time_out(client):
    assert client._service._http.timeout.read >= LONGEST_WAIT + 10


def test_a_proxy_is_not_used_for_loopback(service, dead_url, monkeypatch):
    monkeypatch.setenv("http_proxy", dead_url)
    monkeypatch.setenv("no_proxy", "")
    assert list(Client(service.url, service.token).experiments(labels={"no": "such"})) == []


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("from elicitlab import Client", {"numba", "scipy", "fastapi", "celery", "sqlalchemy"}),
        ("import elicitlab.experiment", {"httpx"}),
        ("import elicitlab_app.cli", {"httpx", "numpy", "polars", "pydantic", "rich"}),
    ],
)
def test_an_import_loads_only_what_it_needs(statement, absent):
    script = f"{statement}; import sys; print(*sys.modules)"
    assert not absent & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
