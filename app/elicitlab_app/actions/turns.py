"""Turns: what a team's own code is asked, and what it answers."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from elicitlab import api, turns
from elicitlab.errors import Refusal
from elicitlab_app.actions.paging import PAGE, paged
from elicitlab_app.problems import Conflict, NotFound, parse
from elicitlab_app.service import Caller, digest
from elicitlab_worker.store import jobs, units
from elicitlab_worker.store.files import StorageError, answer_path, turn_paths
from elicitlab_worker.store.tables import ExperimentRecord, Job, TurnRecord


def open_turns(
    caller: Caller, *, id: str, limit: int = PAGE, cursor: str | None = None
) -> api.Page[api.OpenTurn]:
    with caller.read() as db:
        expires_at = caller.get(db, ExperimentRecord, id).turns_expire_at
        if expires_at is None:
            return api.Page(items=[], next=None)
        return paged(
            db,
            select(TurnRecord).filter_by(experiment_id=id, open=True),
            lambda turn: api.OpenTurn(id=turn.id, expires_at=expires_at, **turn.info),
            limit=limit,
            cursor=cursor,
        )


def table(caller: Caller, *, id: str, turn: str, name: str) -> bytes:
    """As Parquet."""
    return _tables(caller, id, turn, [name])[0][name]


def answer(caller: Caller, *, id: str, turn: str, body: Any) -> None:
    """Sending the accepted answer again is harmless. A refused one leaves the turn open."""
    caller.require("write")
    given = parse(turns.Answer, body)
    fingerprint = digest(text := given.model_dump_json(exclude_none=True))
    try:
        tables, info = _tables(caller, id, turn, turns.Turn.TABLES)
        turns.check_answer(turns.Turn.from_files(info, tables), given)
        path = answer_path(caller.project, turn, fingerprint)
        caller.service.store.files.put(path, text.encode())
        with caller.write() as db:
            units.answer(db, *_open(caller, db, id, turn, lock=True), fingerprint)
    except _Answered as answered:
        if answered.digest != fingerprint:
            raise


def fail(caller: Caller, *, id: str, turn: str, body: Any) -> None:
    """Ends the experiment with the team's error. Sending the same again is harmless."""
    caller.require("write")
    error = parse(turns.Failure, body).error
    with caller.write() as db:
        if caller.get(db, ExperimentRecord, id, lock=True).error != error:
            _, record = _open(caller, db, id, turn)
            jobs.fail(db, db.get_one(Job, record.job_id), Refusal(error))


class _Answered(Conflict):
    def __init__(self, digest: str) -> None:
        super().__init__("this turn has its answer already; list the open turns")
        self.digest = digest


def _tables(
    caller: Caller, id: str, turn: str, names: Iterable[str]
) -> tuple[dict[str, bytes], turns.TurnInfo]:
    with caller.read() as db:
        _, record = _open(caller, db, id, turn)
    files, paths = caller.service.store.files, turn_paths(caller.project, record)
    try:
        return {name: files.get(paths[name]) for name in names}, turns.TurnInfo(**record.info)
    except StorageError:  # they go when the turn closes, which may have happened just now
        with caller.read() as db:
            _open(caller, db, id, turn)
        raise


def _open(
    caller: Caller, db: Session, id: str, turn: str, *, lock: bool = False
) -> tuple[ExperimentRecord, TurnRecord]:
    experiment, row = caller.get(db, ExperimentRecord, id, lock=lock), db.get(TurnRecord, turn)
    if row is None or row.experiment_id != id:
        raise NotFound(f"this experiment has no turn {turn[:80]!r}")
    if row.answer_digest:
        raise _Answered(row.answer_digest)
    if not row.open:
        reason = f": {experiment.error}" if experiment.error else ""
        raise Conflict(f"this turn is closed, for the experiment has ended{reason}")
    return experiment, row
