"""Runs the service: in the foreground for `serve`, or on a thread for a command's own use."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import uvicorn
from fastapi import FastAPI

from elicitlab.errors import Refusal
from elicitlab.settings import Settings, new_token
from elicitlab_app.application import create_app
from elicitlab_app.pages import sign_in_link
from elicitlab_app.service import Service
from elicitlab_worker.orphans import owning_experiments
from elicitlab_worker.sweeper import sweeping
from elicitlab_worker.threads import embedded_worker

log = logging.getLogger(__name__)

_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class RunningService:
    url: str
    token: str = field(repr=False)
    service: Service = field(repr=False)


def serve(settings: Settings, token: str, host: str, port: int) -> None:
    """Until SIGTERM or Ctrl-C. Without a broker's URL, the workers are threads of this process."""
    if len(token) < _SHORTEST_TOKEN:
        raise Refusal("ELICITLAB_TOKEN is too short to be safe; try `openssl rand -hex 32`")
    with _listen(host, port) as listener, _started(Service(settings, token)) as server:
        log.info("serving", extra={"url": _url(listener), "embedded": not settings.broker_url})
        if sys.stdout.isatty():  # any other output may be a log, which must hold no secret
            link = sign_in_link(cast(FastAPI, server.config.app), _url(listener), token)
            print(f"To sign in, open this link once, within ten minutes: {link}", flush=True)
        gc.freeze()  # or a full collection walks all that was imported, and stalls every request
        server.run([listener])


@contextmanager
def embedded_service(
    data_dir: Path | None = None, *, for_command: bool = False
) -> Iterator[RunningService]:
    """A whole service in this process, on a free loopback port and with a token of its own.

    With `data_dir` all is kept there, whatever the environment says. It may share a data folder
    with other such services and with `serve`: they then share the work too. With `for_command`,
    the experiments submitted to it are cancelled when it ends, even if its process is killed.
    """
    own = {"data_dir": data_dir, "database_url": None, "storage_url": None} if data_dir else {}
    settings, token = Settings().model_copy(update={"broker_url": None, **own}), new_token()
    service = Service(settings, token)
    with _listen("127.0.0.1", 0) as listener, _started(service, for_command) as server:
        thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
        thread.start()
        try:
            yield RunningService(_url(listener), token, service)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _started(service: Service, for_command: bool = False) -> Iterator[uvicorn.Server]:
    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            service.experiments.closed = service.datasets.closed = service.downloads.closed = True
            await super().shutdown(sockets)

    config = uvicorn.Config(
        create_app(service),
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    parts = service.store, service.broker, service.settings
    with ExitStack() as stack:
        stack.callback(service.store.engine.dispose)
        if for_command:
            owning = owning_experiments(service.store, service.settings)
            service.on_submit = stack.enter_context(owning)
            gc.freeze()  # as in `serve`: the process is ours
        if service.broker.embedded:
            service.has_worker = stack.enter_context(embedded_worker(*parts))
        else:
            service.mark_storage()
        stack.enter_context(sweeping(*parts))
        yield Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Refusal(f"{error.strerror}; choose another --host or --port") from None
    # Connections inherit it. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def _url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
