"""The `experiment` job: adds the units that an experiment lacks, or else makes its results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from elicitlab.experiment import count_units, run_experiment
from elicitlab.results import Origin, Reference
from elicitlab.simulation import Unit
from elicitlab.simulation.records import is_intact
from elicitlab.spec import Spec
from elicitlab_worker.store import Store, jobs, results, units
from elicitlab_worker.store.tables import DatasetRecord, ExperimentRecord, Job
from elicitlab_worker.work.units import recompute, require_this_engine


class _Pending(Exception):
    """Units were added. The last of them to finish starts this job again."""


def advance_experiment(store: Store, job: Job) -> None:
    with store.read() as db:
        if (experiment := db.get(ExperimentRecord, job.experiment_id)) is None:
            raise jobs.LeaseLost
        require_this_engine(experiment.spec["engine_version"])
        earlier = {int(n): Reference.model_validate(one) for n, one in experiment.earlier.items()}
        traces, outcomes = units.finished(db, experiment.id)
        name = db.get_one(DatasetRecord, job.dataset_id).name
    spec = Spec.model_validate(experiment.spec)
    origin = Origin(
        id=experiment.id,
        created_at=experiment.created_at,
        dataset_name=name if spec.dataset == job.dataset_id else spec.dataset,
        labels=spec.labels,
    )

    def run(wanted: Sequence[Unit]) -> Mapping[str, bytes]:
        nonlocal traces, outcomes
        if missing := [units.describe(unit) for unit in wanted if unit.key not in outcomes]:
            total = count_units(spec, 1 + max(unit.repeat for unit in wanted))
            with jobs.write_with_lease(store, job, lock_project=True) as (db, locked):
                pending = units.add(db, locked, missing, traces, total)
            if pending:
                raise _Pending
            with store.read() as reader:
                traces, outcomes = units.finished(reader, experiment.id)
        for unit in wanted:
            if not is_intact(outcomes[unit.key]):
                outcomes[unit.key] = recompute(store, job, unit, traces[unit.key]).outcome
        return outcomes

    with suppress(_Pending):
        found = run_experiment(spec, store.dataset(job.dataset_id), run, earlier)
        summary, rows = results.flatten(experiment.id, found.model_copy(update={"origin": origin}))
        with jobs.write_with_lease(store, job) as (db, _):
            results.save(db, summary, rows)
