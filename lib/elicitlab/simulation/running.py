"""Runs the simulation of one unit, from bytes to bytes, so that any worker can go on with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from threadpoolctl import threadpool_limits

from elicitlab.data.dataset import Dataset
from elicitlab.simulation.external import Request
from elicitlab.simulation.loop import simulate
from elicitlab.simulation.records import Trace, pack, unpack
from elicitlab.simulation.unit import Unit
from elicitlab.turns import Answer


@dataclass(frozen=True)
class Finished:
    trace: bytes
    outcome: bytes


@dataclass(frozen=True)
class Paused:
    trace: bytes
    progress: float


@dataclass(frozen=True)
class Waiting:
    trace: bytes
    progress: float
    request: Request


Step = Finished | Paused | Waiting


def run_unit(
    unit: Unit,
    dataset: Dataset,
    *,
    baseline: bytes | None = None,
    trace: bytes | None = None,
    answers: Callable[[str], bytes | None] = lambda _: None,
    should_pause: Callable[[], bool] = lambda: False,
) -> Step:
    """Run a unit to its end, to an unanswered turn, or to a round after which `should_pause`.

    `baseline` is the finished trace of `unit.baseline`, and `trace` is this unit's own, to go on
    from. `answers` gives, for the key of a request of this unit, the checked `Answer` as JSON.
    """
    hold_blas_to_one_thread()
    scenario, own = unit.scenario(dataset), unpack(Trace, trace) if trace else Trace()
    simulation = simulate(unit, scenario, own, unpack(Trace, baseline) if baseline else own)
    steps = 1 + (max(unit.screens, 1) if scenario.is_signup else scenario.rounds)
    answer = None
    while True:
        try:
            request, answer = simulation.send(answer), None
        except StopIteration as end:
            return Finished(pack(own), pack(end.value))
        if request is None:
            if should_pause():
                return Paused(pack(own), len(own.evaluations) / steps)
        elif stored := answers(request.key):
            answer = Answer.model_validate_json(stored)
        else:
            return Waiting(pack(own), len(own.evaluations) / steps, request)


@cache
def hold_blas_to_one_thread() -> None:
    """Units run side by side instead, and a sum's last digits cannot depend on a thread count."""
    threadpool_limits(1, "blas")
