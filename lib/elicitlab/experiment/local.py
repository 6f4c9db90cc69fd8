"""The bare engine: a whole experiment in this process, with no service around it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from elicitlab.data.dataset import Dataset
from elicitlab.errors import Refusal
from elicitlab.experiment.prepare import prepare
from elicitlab.experiment.run import run_experiment
from elicitlab.results import Results
from elicitlab.simulation import Finished, Unit, Waiting, run_unit
from elicitlab.simulation.records import History, Trace, unpack
from elicitlab.spec import Spec
from elicitlab.turns import Answer, Turn, check_answer


@dataclass
class LocalRunner:
    """Runs each unit once, however often it is asked for, and keeps what it leaves in memory."""

    dataset: Dataset
    threads: int = 1
    answer: Callable[[Turn], Answer] | None = None
    finished: dict[str, Finished] = field(default_factory=dict)
    units: dict[str, Unit] = field(default_factory=dict)

    def __call__(self, units: Sequence[Unit]) -> dict[str, bytes]:
        self.units |= {unit.key: unit for unit in units}
        started: dict[str, Future[None]] = {}
        pool = ThreadPoolExecutor(self.threads)
        try:
            for unit in (unit for unit in units if unit.key not in self.finished):
                if unit.baseline and unit.baseline.key in started:
                    started[unit.baseline.key].result()
                started[unit.key] = pool.submit(self._finish, unit)
            for future in started.values():
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)
        return {unit.key: self.finished[unit.key].outcome for unit in units}

    def history(self, unit: Unit) -> History:
        return unpack(Trace, self.finished[unit.key].trace).history

    def _finish(self, unit: Unit) -> None:
        baseline = self.finished[unit.baseline.key].trace if unit.baseline else None
        trace = None
        answers: dict[str, bytes] = {}
        while True:
            step = run_unit(unit, self.dataset, baseline=baseline, trace=trace, answers=answers.get)
            if not isinstance(step, Waiting):
                break
            if self.answer is None:
                raise Refusal(f"nobody is here to answer the turns of {step.request.info.name!r}")
            turn = step.request.turn()
            answer = self.answer(turn)
            check_answer(turn, answer)
            trace, answers[step.request.key] = step.trace, answer.model_dump_json().encode()
        assert isinstance(step, Finished)
        self.finished[unit.key] = step


def run_locally(
    spec: Mapping[str, Any],
    dataset: Dataset,
    *,
    threads: int = 1,
    answer: Callable[[Turn], Answer] | None = None,
) -> Results:
    prepared = prepare(Spec.model_validate({"dataset": "local", **spec}), dataset)
    return run_experiment(prepared, dataset, LocalRunner(dataset, threads, answer))
