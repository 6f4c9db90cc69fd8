"""What engine version 1 stored, in the form in which version 2 stores it.

Results gain their conclusions, and finished units get back the description that audits start from.
Experiments that had not ended cannot go on under another engine, and fail.
"""

import hashlib
import itertools
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic_core import to_json, to_jsonable_python

from elicitlab.analysis.conclusions import Evidence
from elicitlab.results import Arm, Comparison, MetricInfo, Origin, Row
from elicitlab.spec import Segments

revision = "0002"
down_revision = "0001"

_UPGRADED = "the service was upgraded before it ended; submit it again"


def upgrade() -> None:
    db, schema = op.get_bind(), sa.MetaData()
    schema.reflect(db)
    experiments, datasets, summaries, jobs, turns = (
        schema.tables[name] for name in ("experiments", "datasets", "summaries", "jobs", "turns")
    )
    db.execute(jobs.delete().where(jobs.c.experiment_id.is_not(None), jobs.c.state != "done"))
    db.execute(turns.update().values(open=False))
    db.execute(
        experiments.update()
        .where(experiments.c.finished_at.is_(None))
        .values(status="failed", error=_UPGRADED, open_turns=0, turns_expire_at=None)
        .values(finished_at=datetime.now(UTC).replace(tzinfo=None))
    )

    succeeded = sa.select(
        experiments.c.id, experiments.c.created_at, datasets.c.id, datasets.c.name
    )
    succeeded = succeeded.join(datasets, datasets.c.id == experiments.c.dataset_id)
    for id, created_at, dataset, name in db.execute(
        succeeded.where(experiments.c.status == "succeeded")
    ).all():
        own = summaries.c.experiment_id == id
        document = db.execute(sa.select(summaries.c.document).where(own)).scalar_one()
        spec = document["spec"]
        origin = Origin(
            id=id,
            created_at=created_at.replace(tzinfo=UTC),
            dataset_name=name if spec["dataset"] == dataset else spec["dataset"],
            labels=spec["labels"],
        )
        added = _conclusions(document, _deciding_rows(db, schema, id)) | {"origin": origin}
        added["segments"] = Segments.model_validate(spec["segments"]).by_profile()
        db.execute(
            summaries.update().where(own).values(document=document | to_jsonable_python(added))
        )

        job_of = dict(
            db.execute(sa.select(jobs.c.key, jobs.c.id).where(jobs.c.experiment_id == id)).all()
        )
        for unit in _possible_units(document):
            if job := job_of.pop(hashlib.sha256(to_json(unit)).hexdigest(), None):
                payload = to_json({key: value for key, value in unit.items() if key != "fold"})
                db.execute(jobs.update().where(jobs.c.id == job).values(payload=payload.decode()))


def _deciding_rows(db: sa.Connection, schema: sa.MetaData, experiment: str) -> list[Row]:
    rows = schema.tables["result_rows"]
    wanted = rows.c.round.is_(None) | ((rows.c.group == "active") & (rows.c.effect == "learning"))
    query = (
        rows.select().where(rows.c.experiment_id == experiment, wanted).order_by(rows.c.position)
    )
    return [Row.model_validate(dict(row)) for row in db.execute(query).mappings()]


def _conclusions(document: dict[str, Any], rows: list[Row]) -> dict[str, Any]:
    return Evidence(
        [Arm.model_validate(each) for each in document["arms"]],
        document["sweep"],
        [MetricInfo.model_validate(each) for each in document["metrics"]],
        document["lead_metric"],
        rows,
        [Comparison.model_validate(each) for each in document["comparisons"]],
        rounds=max(each["round"] or 1 for each in document["elicitation"]),
    ).conclusions()


def _possible_units(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Version 1 kept only the hash of each unit's JSON. These include all that it can stand for."""
    spec = document["spec"]
    strategies = {each["name"] or each["type"]: each for each in spec["strategies"]}
    chosen: dict[tuple[str | None, int], list[dict[str, float]]] = {}
    for record in document["tuning"]:
        chosen.setdefault((record["strategy"], record["repeat"]), []).append(record["chosen"])

    def tuned(component: Any, arm: str | None, repeat: int) -> list[Any]:
        return [
            one for point in chosen.get((arm, repeat), [{}]) for one in _filled(component, point)
        ]

    for repeat, arm in itertools.product(range(document["repeats"]), document["arms"]):
        questions = int(arm["sweep"]) if document["sweep"] == "questions" else spec["questions"]
        own = tuned(strategies[arm["strategy"]], arm["name"], repeat)
        for protocol, recommender, strategy in itertools.product(
            _filled(spec["protocol"], {"active_fraction": arm["sweep"]}),
            tuned(spec["recommender"], None, repeat),
            [None, *own],
        ):
            yield {
                "engine_version": spec["engine_version"],
                "dataset_hash": spec["dataset_hash"],
                "protocol": protocol,
                "recommender": recommender,
                "seed": spec["seed"],
                "repeat": repeat,
                "fold": None,
                **{key: spec[key] for key in ("cutoff", "relevant_above", "metrics", "segments")},
                "strategy": strategy,
                "questions": questions if strategy else 0,
            }


def _filled(part: Any, point: dict[str, float], path: tuple[str, ...] = ()) -> list[Any]:
    """With each `tune` or `sweep` replaced by its value, in both spellings of a whole number."""
    if isinstance(part, dict) and part.keys() & {"tune", "sweep"}:
        value = float(point[".".join(path)])
        return [value, int(value)] if value.is_integer() else [value]
    if not isinstance(part, dict | list):
        return [part]
    entries = part.items() if isinstance(part, dict) else enumerate(part)
    combinations = itertools.product(
        *(_filled(each, point, (*path, str(key))) for key, each in entries)
    )
    return [
        dict(zip(part, each, strict=True)) if isinstance(part, dict) else list(each)
        for each in combinations
    ]
