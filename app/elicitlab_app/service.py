"""The running service, and an authenticated caller of it."""

import hashlib
import math
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, TypeVar

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from sqlalchemy import select
from sqlalchemy.orm import Session

from elicitlab.api import ENDED
from elicitlab.settings import Settings
from elicitlab_app.batching import BatchedLookup
from elicitlab_app.limits import Limits
from elicitlab_app.problems import Forbidden, NotFound, TooMany, Unauthorized
from elicitlab_app.waiting import StatusWatcher
from elicitlab_worker.broker import Broker
from elicitlab_worker.store import Store, Transaction
from elicitlab_worker.store.database import service_id
from elicitlab_worker.store.files import marker_path
from elicitlab_worker.store.tables import (
    DatasetRecord,
    DownloadRecord,
    ExperimentRecord,
    TokenRecord,
)

Owned = TypeVar("Owned", DatasetRecord, ExperimentRecord)
Right = Literal["read", "write", "admin"]

_RIGHTS: tuple[Right, ...] = ("read", "write", "admin")
_ADMIN_TOKEN_ID = "admin"


def digest(secret: str) -> str:
    """Tokens are long and random, so a fast hash protects them as well as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Service:
    """What all requests share. The FastAPI application keeps it as `app.state.service`."""

    def __init__(self, settings: Settings, admin_token: str) -> None:
        self.settings, self.limits = settings, Limits()
        self.store = Store(settings, lambda job: self.broker.send(job))
        self.id = service_id(self.store.engine)
        self.broker: Broker = Broker(settings, self.id)
        self.has_worker: Callable[[], bool] = self.broker.has_worker
        self.on_submit: Callable[[str], None] = lambda _: None
        """Called with a new experiment's id, before it is committed."""
        store, embedded = self.store, self.broker.embedded
        self.experiments = StatusWatcher(store, ExperimentRecord, (*ENDED, "waiting"), embedded)
        self.datasets = StatusWatcher(store, DatasetRecord, ("ready", "failed"), embedded)
        self.downloads = StatusWatcher(
            store, DownloadRecord, ("ready", "absent", "refused", "failed"), embedded
        )
        self._callers = BatchedLookup(self._find_callers)
        self._admin, self._rate = digest(admin_token), FixedWindowRateLimiter(MemoryStorage())

    def mark_storage(self) -> None:
        """Workers take no task until they find this file in their own storage."""
        self.store.files.put(marker_path(self.id), b"")

    def authenticate(self, token: str) -> "Caller":
        """Also counts a request against the project's rate limit."""
        return self.authenticate_digest(digest(token))

    def authenticate_digest(self, given: str) -> "Caller":
        return self._admit(self._as_admin(given) or self._find_callers({given}).get(given))

    async def authenticate_async(self, token: str) -> "Caller":
        given = digest(token)
        return self._admit(self._as_admin(given) or await self._callers.get(given))

    def token_digest(self, token_id: str) -> str:
        if token_id == _ADMIN_TOKEN_ID:
            return self._admin
        with self.store.read() as db:
            if (token := db.get(TokenRecord, token_id)) is None:
                raise Unauthorized("this token has been revoked")
            return token.digest

    def _as_admin(self, given: str) -> "Caller | None":
        """The admin works in the default project, whose id is also the service's."""
        is_admin = secrets.compare_digest(given, self._admin)
        return Caller(self, self.id, "admin", _ADMIN_TOKEN_ID) if is_admin else None

    def _find_callers(self, digests: set[str]) -> dict[str, "Caller"]:
        with self.store.read() as db:
            tokens = db.scalars(select(TokenRecord).where(TokenRecord.digest.in_(digests)))
            return {one.digest: Caller(self, one.project_id, one.access, one.id) for one in tokens}

    def _admit(self, caller: "Caller | None") -> "Caller":
        if caller is None:
            raise Unauthorized("this token is unknown or revoked; check ELICITLAB_TOKEN")
        rate = RateLimitItemPerMinute(self.limits.requests_per_minute)
        if not self._rate.hit(rate, caller.project):
            reset = self._rate.get_window_stats(rate, caller.project).reset_time
            raise TooMany(
                f"a project may make {rate.amount:,} requests a minute; poll with `?wait=`",
                retry_after=max(1, math.ceil(reset - time.time())),
            )
        return caller


@dataclass(frozen=True)
class Caller:
    """Every action takes one, and gets records through it, so that none crosses a project."""

    service: Service
    project: str
    right: Right
    token_id: str

    def require(self, right: Right) -> None:
        if _RIGHTS.index(self.right) < _RIGHTS.index(right):
            needed = "the admin token" if right == "admin" else "a write token"
            raise Forbidden(f"this needs {needed}, and yours is a {self.right} token")

    def read(self, right: Right = "read") -> Session:
        self.require(right)
        return self.service.store.read()

    def write(self, right: Right = "write") -> AbstractContextManager[Transaction]:
        self.require(right)
        return self.service.store.write()

    def lock_project(self, db: Transaction) -> None:
        if db.lock_project(self.project) is None:
            raise Unauthorized("this token's project has been deleted")

    def get(self, db: Session, table: type[Owned], id: str, *, lock: bool = False) -> Owned:
        return self._require_own(table, id, db.get(table, id, with_for_update=lock or None))

    async def wait(self, watch: StatusWatcher[Owned], id: str, seconds: float) -> Owned:
        row = self._require_own(watch.table, id, await watch.rows.get(id))
        if seconds and row.status not in watch.awaited:
            await watch.wait(id, seconds)
            row = self._require_own(watch.table, id, await watch.rows.get(id))
        return row

    def _require_own(self, table: type[Owned], id: str, row: Owned | None) -> Owned:
        """Another project's record gets the same 404 as one that does not exist."""
        if row is None or row.project_id != self.project:
            kind = table.__tablename__.removesuffix("s")
            raise NotFound(f"this project has no {kind} {id[:80]!r}")
        return row
