"""Logs as JSON lines, each with the ids of the request, experiment or job that it is about."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

_ids: ContextVar[Mapping[str, object]] = ContextVar("ids")


@contextmanager
def with_ids(**ids: object) -> Iterator[None]:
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
    # Other libraries' debug lines hold whole messages and statements, so they never get that low.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in "elicitlab", "elicitlab_worker", "elicitlab_app":
        logging.getLogger(package).setLevel(level)
