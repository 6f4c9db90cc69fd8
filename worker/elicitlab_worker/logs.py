"""Logs as JSON lines, each with the ids of the request, experiment or job that it is about."""

import logging
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from pythonjsonlogger.json import JsonFormatter

_ids: ContextVar[Mapping[str, object]] = ContextVar("ids")


@contextmanager
def with_ids(**ids: object) -> Iterator[None]:
    """Adds these fields to each line that is logged inside the block."""
    token = _ids.set({**_ids.get({}), **{k: v for k, v in ids.items() if v is not None}})
    try:
        yield
    finally:
        _ids.reset(token)


def log_as_json(level: str) -> None:
    def add_ids(record: logging.LogRecord) -> bool:
        vars(record).update(_ids.get({}))
        return True

    handler = logging.StreamHandler()
    handler.addFilter(add_ids)
    names = {"levelname": "level", "name": "logger"}
    formatter = JsonFormatter([*names, "message"], rename_fields=names, timestamp=True)
    handler.setFormatter(formatter)
    # Other libraries' debug lines hold whole messages and statements, so they stay at WARNING.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.lastResort = handler  # for the pool's logger, which does not pass its lines on
    logging.captureWarnings(True)
    threading.excepthook = sys.unraisablehook = _log_uncaught
    for package in "elicitlab", "elicitlab_worker", "elicitlab_app":
        logging.getLogger(package).setLevel(level)


def _log_uncaught(uncaught: Any) -> None:
    """Python would print a bare traceback."""
    logging.getLogger(__name__).error("an exception was not caught", exc_info=uncaught.exc_value)
