"""An experiment's units: adding them, reusing finished ones, and recording each step."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from elicitlab.simulation import Finished, Paused, Step, Unit
from elicitlab.turns import Turn
from elicitlab_worker.store import jobs
from elicitlab_worker.store.files import trace_path, turn_paths
from elicitlab_worker.store.store import Transaction
from elicitlab_worker.store.tables import ExperimentRecord, Job, OutcomeRecord, TurnRecord, now


def finished(db: Session, experiment: str) -> tuple[dict[str, str], dict[str, bytes]]:
    """The finished units' trace names and their outcomes, both by the unit's key."""
    found = db.execute(
        select(Job.key, OutcomeRecord.trace, OutcomeRecord.packed)
        .join(OutcomeRecord, OutcomeRecord.trace == Job.trace)
        .where(Job.experiment_id == experiment, Job.state == "done")
    ).all()
    return {row.key: row.trace for row in found}, {row.key: row.packed for row in found}


def stored(db: Session, experiment: str) -> list[tuple[Unit, str]]:
    """The finished units as they were run, each with the name of its trace."""
    query = select(Job.payload, Job.trace).filter_by(experiment_id=experiment, state="done")
    found = db.execute(query.where(Job.payload.is_not(None)).order_by(Job.id))
    return [(Unit.model_validate_json(str(payload)), str(trace)) for payload, trace in found]


def describe(unit: Unit) -> dict[str, object]:
    """The columns of a unit's job. This is slow for many units, so call it outside any lock."""
    return {
        "key": unit.key,
        "payload": unit.model_dump_json(),
        "builtin": not unit.external,
        "baseline_key": baseline.key if (baseline := unit.baseline) else None,
    }


def add(
    db: Transaction,
    planner: Job,
    units: Sequence[dict[str, object]],
    traces: dict[str, str],
    total: int,
) -> int:
    """Adds a job for each unit from `describe`, and returns how many of them have to run.

    `traces` is from `finished`. A unit that the project has finished before is reused.
    """
    experiment = db.get_one(ExperimentRecord, planner.experiment_id)
    known = dict[Any, str](traces)
    for start in range(0, len(units), 1000):
        keys = [unit["key"] for unit in units[start : start + 1000]]
        reusable = select(OutcomeRecord.key, OutcomeRecord.trace).filter_by(
            project_id=experiment.project_id
        )
        known |= dict(db.execute(reusable.where(OutcomeRecord.key.in_(keys))).all())

    shared = {
        "kind": "unit",
        "project_id": experiment.project_id,
        "dataset_id": experiment.dataset_id,
        "experiment_id": experiment.id,
    }
    rows = []
    for unit in units:
        trace, baseline = known.get(unit["key"]), known.get(unit["baseline_key"])
        state = "done" if trace else "blocked" if unit["baseline_key"] and not baseline else "ready"
        rows.append({**shared, **unit, "state": state, "trace": trace, "baseline_trace": baseline})
    db.connection().execute(insert(Job), rows)

    reused = sum(row["state"] == "done" for row in rows)
    experiment.units_total, planner.failures = total, 0
    experiment.units_done += reused
    experiment.units_reused += reused
    experiment.units_pending = len(rows) - reused
    if experiment.units_pending:
        jobs.block(planner)
    return experiment.units_pending


def record(db: Transaction, job: Job, step: Step, turn: TurnRecord | None) -> None:
    """The trace, under the attempt's id, and any turn's tables must be stored already."""
    experiment = db.get_one(ExperimentRecord, job.experiment_id)
    if job.trace:
        db.discard([trace_path(job.project_id, job.trace)])
    progress = 0 if isinstance(step, Finished) else step.progress
    experiment.units_begun += progress - job.progress
    job.trace, job.progress, job.failures = job.attempt, progress, 0
    if isinstance(step, Finished):
        _finish(db, experiment, job, step.outcome)
    elif isinstance(step, Paused):
        jobs.requeue(db, job)
    else:
        jobs.block(job)
        assert turn is not None
        turn.experiment_id, turn.job_id, db.has_news = experiment.id, job.id, True
        db.add(turn)
        _count_turns(experiment, +1)


def answer(db: Transaction, experiment: ExperimentRecord, turn: TurnRecord, digest: str) -> None:
    """Closes a turn whose answer has been stored, and lets its unit go on."""
    turn.open, turn.answer_digest = False, digest
    needed_again = Turn.TRAINING_TABLES if turn.info["screen"] != turn.info["screens"] else ()
    paths = turn_paths(experiment.project_id, turn)
    db.discard(path for name, path in paths.items() if name not in needed_again)
    experiment.turns_expire_at = None  # an answer restarts the time limit of the other turns
    _count_turns(experiment, -1)
    db.get_one(Job, turn.job_id).state = "ready"
    jobs.dispatch(db, experiment)


def _finish(db: Transaction, experiment: ExperimentRecord, job: Job, outcome: bytes) -> None:
    job.state, job.attempt, job.seen_at = "done", None, None
    key = job.key if job.builtin else None
    db.add(OutcomeRecord(trace=job.trace, project_id=job.project_id, key=key, packed=outcome))
    experiment.units_done += 1
    experiment.units_pending -= 1
    wake = update(Job).filter_by(experiment_id=experiment.id).values(state="ready")
    if not experiment.units_pending:
        db.execute(wake.filter_by(state="blocked", kind="experiment"))
    elif job.baseline_key is None:
        db.execute(
            wake.filter_by(baseline_key=job.key, trace=None).values(baseline_trace=job.trace)
        )


def _count_turns(experiment: ExperimentRecord, change: int) -> None:
    experiment.open_turns += change
    experiment.status = "waiting" if experiment.open_turns else "running"
    if experiment.open_turns and not experiment.turns_expire_at:
        experiment.turns_expire_at = now() + timedelta(seconds=experiment.turn_seconds)
