"""Shared by the tests of the client, the command line and the examples."""

import os
import re
import shlex
import socket
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement

from elicitlab import Client
from elicitlab.data.sample import sample_frames

ROOT = Path(__file__).parents[2]
RATINGS, ITEMS = sample_frames(150, 120, 30)
SMALL = {"repeats": 2, "metrics": ["ndcg"], "recommender": {"type": "als", "factors": 8}}


def code_blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url, service.token) as client:
        yield client


@pytest.fixture(scope="session")
def dataset(client):
    return client.upload(RATINGS, ITEMS)


@pytest.fixture
def dead_url():
    """A port that stays bound, so that nothing else can answer on it."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A team's folder with its data, as the working folder, and no settings from outside."""
    for name in list(os.environ):
        if re.match("ELICITLAB_(?!TEST)|GITHUB_|FORCE_COLOR", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("ELICITLAB_DATA_DIR", str(tmp_path / "data-folder"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.chdir(tmp_path)
    RATINGS.write_csv("ratings.csv")
    ITEMS.with_columns(ITEMS["features"].list.join("|")).write_csv("items.csv")
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def served_project(service, project, monkeypatch):
    monkeypatch.setenv("ELICITLAB_URL", service.url)
    monkeypatch.setenv("ELICITLAB_TOKEN", service.token)
    return project


@pytest.fixture(scope="session")
def light_environment(tmp_path_factory):
    """With links to what `elicitlab-client` requires, and to no other installed library."""
    venv.create(folder := tmp_path_factory.mktemp("light"), symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    wanted = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]["dependencies"]
    for requirement in map(Requirement, wanted):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            library = distribution(requirement.name)
            wanted += library.requires or []
            for name in {file.parts[0] for file in library.files} - {"..", *os.listdir(site)}:  # noqa: PTH208
                (site / name).symlink_to(library.locate_file(name))
    (site / "source.pth").write_text(
        "".join(f"{ROOT / part}\n" for part in ("app", "lib", "worker"))
    )
    command = folder / "bin/elicitlab"
    command.write_text(f'#!/bin/sh\nexec "{folder}/bin/python" -P -m elicitlab_app "$@"\n')
    command.chmod(0o755)
    return folder


@pytest.fixture
def light(light_environment, project, monkeypatch):
    """The `elicitlab` on the path is that of `elicitlab-client`."""
    monkeypatch.setenv("PATH", str(light_environment / "bin"), prepend=os.pathsep)


@pytest.fixture
def elicitlab(project, monkeypatch, capfd):
    """Runs a command line in this process. Gives the exit code and what was printed."""
    from elicitlab_app.cli import main

    def command(line):
        monkeypatch.setattr(sys, "argv", ["elicitlab", *shlex.split(line)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capfd.readouterr())

    return command


class Ran(NamedTuple):
    code: int
    out: str
    err: str
