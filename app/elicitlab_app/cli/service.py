"""The service that a command talks to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from elicitlab_app.cli.install import require_engine
from elicitlab_app.cli.text import say

if TYPE_CHECKING:
    from elicitlab.client import Client


def is_remote() -> bool:
    from elicitlab.settings import Settings

    return Settings().url is not None


def require_service() -> None:
    if not is_remote():
        require_engine("a command without a service", "set ELICITLAB_URL and ELICITLAB_TOKEN")


@contextmanager
def connected(*, beside_team_code: bool = False) -> Iterator["Client"]:
    """To ELICITLAB_URL, or else to a service of the command's own, on the local data folder."""
    from elicitlab.client import Client
    from elicitlab_app.cli.child import service_in_child

    require_service()
    if is_remote():
        with Client() as client:
            yield client
    elif beside_team_code:
        with service_in_child() as (url, token), Client(url, token) as client:
            yield client
    else:
        with embedded() as client:
            yield client


@contextmanager
def embedded(data_dir: Path | None = None) -> Iterator["Client"]:
    from elicitlab.client import Client
    from elicitlab_app.server import embedded_service

    with (
        embedded_service(data_dir, for_command=True) as service,
        Client(service.url, service.token) as client,
    ):
        yield client


def announce_compiling() -> None:
    from elicitlab.kernels import is_compiled

    if not is_compiled():
        say("The first run after an install compiles kernels, which takes some seconds.")
