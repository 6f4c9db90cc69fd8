"""The `download` job: makes a report, an audit or a questionnaire, and stores it."""

import math
from contextlib import suppress
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO

from elicitlab import report
from elicitlab.errors import Refusal, unknown
from elicitlab.experiment import (
    SpecLimits,
    audit_parts,
    export,
    export_resources,
    units_by_arm,
    write_archive,
)
from elicitlab.questionnaire import Questionnaire
from elicitlab.report.index import ResultsIndex
from elicitlab.results import Results
from elicitlab.simulation import Unit
from elicitlab.simulation.records import History
from elicitlab_worker.store import Store, downloads, files, jobs, results, units
from elicitlab_worker.store.backends import chunks
from elicitlab_worker.store.downloads import Download
from elicitlab_worker.store.tables import Job
from elicitlab_worker.store.traces import read_history
from elicitlab_worker.work.units import finished_trace, require_this_engine

EXPORT_SECONDS_IN_A_REPORT = 15.0
"""A client waits a minute for a report, so it does without a questionnaire that takes longer."""


def make_download(store: Store, job: Job) -> None:
    wanted = Download.model_validate_json(job.payload or "")
    experiment = _Experiment(store, job, SpecLimits(memory_gb=wanted.memory_gb))
    if wanted.release != downloads.RELEASE:
        raise Refusal(
            f"the API is release {wanted.release}, and a worker is {downloads.RELEASE}; "
            "ask again once they run the same"
        )
    path = files.download_path(job.project_id, str(job.attempt))
    with TemporaryFile(prefix="elicitlab-") as file:
        experiment.write(wanted, file)
        size = file.tell()
        file.seek(0)
        checksum = files.checksum(chunks(file))
        file.seek(0)
        store.files.put(path, file)
    try:
        with jobs.write_with_lease(store, job) as (db, locked):
            record = jobs.end_download(db, locked)
            record.status, record.file = "ready", job.attempt
            record.size, record.checksum = size, checksum
            record.file_name = report.file_name(experiment.summary, wanted.kind.partition(".")[2])
    except jobs.LeaseLost:
        store.files.delete([path])
        raise


class _Experiment:
    """The finished experiment of a job. Each part is loaded only if the download needs it."""

    def __init__(self, store: Store, job: Job, limits: SpecLimits) -> None:
        self._store, self._job, self._id = store, job, str(job.experiment_id)
        self._limits = limits

    def write(self, wanted: Download, file: IO[bytes]) -> None:
        if wanted.kind == "audit.zip":
            self._write_audit(wanted.repeat, file)
        else:
            file.write(self._text(wanted).encode())

    def _text(self, wanted: Download) -> str:
        if wanted.kind == "questionnaire.json":
            return self._export(wanted.strategy).model_dump_json()
        if wanted.kind == "junit.xml":
            return report.to_junit(self.summary)
        questionnaire = self._recommended()  # before the rows are loaded, which lowers the peak
        if wanted.kind == "report.html":
            return report.to_html(self._with_rows({}), questionnaire)
        curve = {"metric": self.summary.lead_metric, "group": "active", "effect": "learning"}
        return report.to_markdown(self._with_rows({"round": None}, curve), questionnaire)

    @cached_property
    def summary(self) -> Results:
        with self._store.read() as db:
            return results.without_rows(db, self._id)

    def _with_rows(self, *any_of: results.Where) -> Results:
        rows = list(results.rows(self._store, self._id, *any_of))
        return self.summary.model_copy(update={"rows": rows})

    @cached_property
    def _units(self) -> dict[str, tuple[Unit, str]]:
        """Each unit and the name of its trace, by the unit's key."""
        with self._store.read() as db:
            return {unit.key: (unit, trace) for unit, trace in units.stored(db, self._id)}

    @cached_property
    def _arms(self) -> dict[str, list[Unit]]:
        return units_by_arm((unit for unit, _ in self._units.values()), self.summary.sweep)

    def _write_audit(self, repeat: int, file: IO[bytes]) -> None:
        if not 0 <= repeat < self.summary.repeats:
            raise jobs.Absent(f"the repeats are numbered from 0 to {self.summary.repeats - 1}")
        dataset = self._store.dataset(self._job.dataset_id)

        def history(unit: Unit) -> History:
            trace = finished_trace(self._store, self._job, unit, self._units[unit.key][1])
            return read_history(trace, unit, dataset)

        write_archive(audit_parts(self._arms, dataset, repeat, history), file)

    def _export(self, name: str, most_seconds: float = math.inf) -> Questionnaire:
        arms = {arm.name: arm for arm in self.summary.arms}
        if name not in arms:
            raise jobs.Absent(unknown("strategy", name, arms))
        require_this_engine(self.summary.spec["engine_version"])
        if not arms[name].exportable:
            others = [arm.name for arm in arms.values() if arm.exportable]
            raise Refusal(
                f"{name!r} cannot be exported, because its questions are not a list or a tree; "
                + (f"these can: {', '.join(others)}" if others else "try `informative` in a signup")
            )
        (length,) = (cost.best_length for cost in self.summary.costs if cost.strategy == name)
        dataset = self._store.dataset(self._job.dataset_id)
        needed = export_resources(self._arms[name], dataset)
        self._limits.check_memory(needed.bytes, "export fewer `paths`, `questions` or factors")
        if needed.seconds > most_seconds:
            raise Refusal("the export would take too long")
        return export(name, self._arms[name], dataset, length)

    def _recommended(self) -> Questionnaire | None:
        with suppress(Refusal):  # a report can do without
            if name := ResultsIndex(self.summary).to_export:
                return self._export(name, EXPORT_SECONDS_IN_A_REPORT)
        return None
