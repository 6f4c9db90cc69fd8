"""Commands for whoever runs the service."""

import logging
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from elicitlab.errors import Refusal
from elicitlab_app.cli.exits import Exit

if TYPE_CHECKING:
    from elicitlab.settings import Settings

log = logging.getLogger(__name__)

commands = typer.Typer()

_TOKEN_WAIT_SECONDS = 2
"""A script may ask for the token right after it has started `serve` in the background."""


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="Use 0.0.0.0 to let other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Run the API. Without ELICITLAB_BROKER_URL it also does the work."""
    with _logging_as_json() as settings:
        from elicitlab.settings import admin_token

        token = admin_token(settings)  # before the slow imports, since `elicitlab token` may wait
        from elicitlab_app import server

        # Uvicorn stops and then raises the signal again. Running jobs must still be requeued.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: sys.exit(0))
        server.serve(settings, token, host, port)


@commands.command()
def worker(
    concurrency: Annotated[
        int | None, typer.Option(min=1, help="Units at once. Default: the cores.")
    ] = None,
    heartbeat_file: Annotated[
        Path | None, typer.Option(help="Touch this file every few seconds, while all is well.")
    ] = None,
) -> None:
    """Run units for the service at ELICITLAB_BROKER_URL."""
    with _logging_as_json() as settings:
        from elicitlab_worker.processes import run_worker

        if concurrency:
            settings = settings.model_copy(update={"concurrency": concurrency})
        sys.exit(run_worker(settings, heartbeat_file))


@commands.command()
def token() -> None:
    """Print the admin token."""
    from elicitlab.settings import Settings, find_token

    settings, deadline = Settings(), time.monotonic() + _TOKEN_WAIT_SECONDS
    while not (found := find_token(settings)):
        if time.monotonic() > deadline:
            raise Refusal(
                f"`elicitlab serve` has never run on {settings.data_dir}; start it, or ask the "
                "service where it runs, as with `docker compose exec api elicitlab token`"
            )
        time.sleep(0.05)
    print(found)


@contextmanager
def _logging_as_json() -> Iterator["Settings"]:
    """Also logs the error that ends the command, so that every line of the output is JSON."""
    from elicitlab.settings import Settings
    from elicitlab_worker.logs import log_as_json

    log_as_json("INFO")
    try:
        settings = Settings()
        log_as_json(settings.log_level)
        yield settings
    except Refusal as refusal:
        log.error("%s", refusal)
        sys.exit(Exit.BAD_INPUT)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, OSError))
        sys.exit(Exit.SERVICE_ERROR)
