"""A log line and metrics for each request, and what `/readyz` and `/metrics` report."""

import logging
import re
import secrets
import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from elicitlab_app.problems import problem
from elicitlab_app.service import Service
from elicitlab_worker import logs
from elicitlab_worker.store import Store, jobs
from elicitlab_worker.store.tables import ExperimentRecord

log = logging.getLogger(__name__)


class RequestObserver:
    """Middleware. It logs a route's pattern, never a URL or a header: those may hold secrets."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.count = Counter(
            "elicitlab_requests", "Requests", ["route", "status"], registry=registry
        )
        self.time = Histogram(
            "elicitlab_request_seconds", "Durations", ["route"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        id, status, started = _request_id(scope), 0, time.monotonic()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update({"X-Request-ID": id, "X-Content-Type-Options": "nosniff"})
            await send(message)

        experiment = re.search(r"\bexp_[0-9a-f]+", scope["path"])
        with logs.with_ids(request=id, experiment=experiment and experiment[0]):
            try:
                await self.app(scope, receive, send_with_id)
            except ClientDisconnect:
                status = 499
            except Exception:
                log.exception("request failed")
                if not status:
                    detail = f"the service failed; its log has the details under request {id}"
                    await problem(500, detail)(scope, receive, send_with_id)
            seconds, route = time.monotonic() - started, _route(scope)
            self.count.labels(route, status).inc()
            self.time.labels(route).observe(seconds)
            log.info(
                "request", extra={"route": route, "status": status, "seconds": round(seconds, 4)}
            )
        return None


def _request_id(scope: Scope) -> str:
    given = Headers(scope=scope).get("x-request-id", "")
    return given if re.fullmatch(r"[\w-]{1,64}", given, re.ASCII) else secrets.token_hex(8)


def _route(scope: Scope) -> str:
    route = scope.get("route")
    known = scope["method"] in (getattr(route, "methods", None) or ())
    return f"{scope['method']} {route.path}" if route and known else "other"


class _WorkCollector(Collector):
    """Read from SQL at each scrape, so it covers all workers and they need no port of their own."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self.store.read() as db:
            sums = db.execute(
                select(
                    ExperimentRecord.status,
                    func.count(),
                    func.sum(ExperimentRecord.units_done),
                    func.sum(ExperimentRecord.units_total - ExperimentRecord.units_done),
                ).group_by(ExperimentRecord.status)
            ).all()
        for name, meaning, label, values in (
            ("experiments", "Stored experiments", "status", {row[0]: row[1] for row in sums}),
            ("units_done", "Their finished units", "status", {row[0]: row[2] for row in sums}),
            ("units_left", "Their other units", "status", {row[0]: row[3] for row in sums}),
            ("jobs", "In the broker or on a worker", "state", jobs.count_by_state(self.store)),
        ):
            gauge = GaugeMetricFamily(f"elicitlab_{name}", meaning, labels=[label])
            for key, value in values.items():
                gauge.add_metric([key], value)
            yield gauge


def new_registry(store: Store) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_WorkCollector(store))
    return registry


def readiness(service: Service) -> dict[str, bool]:
    """Tries each part that an experiment needs."""

    def database() -> None:
        with service.store.read() as db:
            db.execute(select(ExperimentRecord.id).limit(1))

    def workers() -> bool:
        # A worker that is short of connections stops announcing itself, but may still run jobs.
        return service.has_worker() or jobs.count_by_state(service.store)["running"] > 0

    def works(name: str, check: Callable[[], object]) -> bool:
        try:
            return check() is not False
        except Exception as error:
            log.warning("not ready: %s", error, extra={"part": name})
            return False

    checks: dict[str, Callable[[], object]] = {
        "database": database,
        "storage": service.mark_storage,
        "broker": service.broker.length,
        "workers": workers,
    }
    return {name: works(name, check) for name, check in checks.items()}
