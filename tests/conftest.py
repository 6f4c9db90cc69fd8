import os
import secrets
from pathlib import Path

import pytest
from hypothesis import Phase, settings

from tests.api import Http
from tests.servers import Postgres

settings.register_profile(
    "quick",
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public datasets, whose terms keep them out of this repository."""
    if not (folder := os.environ.get("ELICITLAB_TEST_DATA")):
        pytest.skip("set ELICITLAB_TEST_DATA to a folder that holds ml-1m and the other datasets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """An embedded service in this process, with `url` and `token`."""
    from elicitlab_app.server import embedded_service

    with embedded_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def admin(service):
    with Http(service) as http:
        yield http


@pytest.fixture
def team(admin):
    """A write token's HTTP client, in a project of its own that has the dataset `ratings`."""
    with admin.as_member(admin.new_project()) as http:
        http.dataset = http.upload()["id"]
        yield http
        admin.delete(f"/v1/projects/{http.project}")


@pytest.fixture
def limit(service, monkeypatch):
    """Changes limits of `service`, for one test."""

    def change(**limits):
        changed = service.service.limits.model_copy(update=limits)
        monkeypatch.setattr(service.service, "limits", changed)

    return change


@pytest.fixture
def stored_files(service):
    """Lists the bulk files of a team's project, by kind."""
    root = service.service.settings.data_dir / "files"
    return lambda team, kind="*": sorted((root / team.project).glob(f"{kind}/*"))


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server.start()


@pytest.fixture
def s3():
    """An empty bucket of a mock, with its `endpoint`, and a `url` that holds all the settings."""
    import boto3
    from moto.server import ThreadedMotoServer

    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    resource = boto3.resource("s3", "us-east-1", endpoint_url=endpoint, **keys)
    bucket = resource.create_bucket(Bucket=secrets.token_hex(8))  # the mock's state is global
    bucket.endpoint = endpoint
    bucket.url = f"s3://test:test@{bucket.name}/lab?region=us-east-1&endpoint={endpoint}"
    yield bucket
    server.stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("ELICITLAB_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"no test may skip here: {report.longrepr}"
    return report
