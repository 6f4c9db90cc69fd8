import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.api import Http
from tests.report.browsing import QUIET, page  # noqa: F401

expect.set_options(timeout=30_000)  # as for actions; 5 s is too short for a busy machine

# Neither browser can look up a name, so their background services reach nothing.
LAUNCH_OPTIONS = {
    "chromium": {
        "args": [
            *(f"--disable-{feature}" for feature in QUIET),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
    },
    "firefox": {
        "channel": "moz-firefox",  # the stock browser, over WebDriver BiDi
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "network.proxy.type": 0,
            "network.captive-portal-service.enabled": False,
            "dom.push.connection.enabled": False,
        },
    },
}


@pytest.fixture(scope="module", params=LAUNCH_OPTIONS)
def browser(request, tmp_path_factory):
    """Its `downloads` are a folder, because Firefox reports no download of a blob."""
    name, downloads = request.param, tmp_path_factory.mktemp("downloads")
    if not (program := shutil.which(name) or shutil.which(f"{name}-esr")):
        pytest.skip(f"install {name} to test in it")
    options = LAUNCH_OPTIONS[name] | {"executable_path": program, "downloads_path": downloads}
    with sync_playwright() as playwright, closing(playwright[name].launch(**options)) as launched:
        launched.downloads = downloads
        yield launched


@pytest.fixture
def visitor(service):
    """Sends what a browser on one of the pages would."""
    with Http(service) as client:
        client.headers = {"Origin": service.url}
        client.sign_in = lambda token, **rest: client.post(
            "/sign-in", data={"token": token, **rest}
        )
        yield client


@pytest.fixture
def writer(visitor, team):
    visitor.sign_in(team.token)
    return visitor


@pytest.fixture
def reader(admin, team):
    """The API client of a read token in the team's project."""
    with admin.as_member(team.project, "read") as http:
        yield http


@pytest.fixture
def stranger(admin):
    """The API client of a write token in an empty project."""
    with admin.as_member(admin.new_project()) as http:
        yield http


@pytest.fixture
def waiting(team):
    """Starts an experiment that waits for an answer, and so never ends by itself."""
    return lambda: team.status(team.submit(strategies=["external"], repeats=1), wait=60)["id"]
