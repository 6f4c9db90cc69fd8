import json
import subprocess
import threading
from pathlib import Path

import pytest

from elicitlab.settings import Settings, admin_token, find_token
from elicitlab_app.cli import operate


def test_token_makes_none_that_no_service_knows(elicitlab, monkeypatch):
    monkeypatch.setattr(operate, "_TOKEN_WAIT_SECONDS", 0)
    ran = elicitlab("token")
    assert (ran.code, ran.out, Path("data-folder").exists()) == (2, "", False)
    assert "docker compose exec api elicitlab token" in ran.err


def test_token_waits_for_a_service_that_is_starting(elicitlab):
    threading.Timer(0.2, admin_token, [Settings()]).start()
    assert elicitlab("token").out == f"{find_token()}\n"


def test_a_worker_without_a_database_url_refuses_in_json(project, dead_url, monkeypatch):
    monkeypatch.setenv("ELICITLAB_BROKER_URL", dead_url.replace("http", "redis"))
    ran = subprocess.run(["elicitlab", "worker"], capture_output=True, timeout=60)
    assert ran.returncode == 2
    assert "set ELICITLAB_DATABASE_URL" in json.loads(ran.stderr)["message"]


@pytest.mark.parametrize(
    "line", ["serve", "worker", "demo", "inspect ratings.csv", "list", "validate spec.yaml"]
)
def test_the_light_client_says_what_needs_the_engine(light, line):
    Path("spec.yaml").write_text("strategies: [random]")
    ran = subprocess.run(["elicitlab", *line.split()], capture_output=True, text=True, timeout=60)
    assert ran.returncode == 2
    assert "needs the engine, which `elicitlab-client` lacks" in ran.stderr
