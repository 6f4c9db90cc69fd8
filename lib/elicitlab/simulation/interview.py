"""One round's interview: each stage's strategy is fitted, and its policy asks the users."""

import time
from collections.abc import Callable

import numpy as np

from elicitlab.arrays import NO_ITEM, Float32Array, IndexArray
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.kernels.ragged import Ragged
from elicitlab.models import Model
from elicitlab.protocols import Scenario
from elicitlab.questions import ResponseLog, SimulatedUsers
from elicitlab.seeds import derive
from elicitlab.simulation.external import ExternalCode, Pausable
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.records import Interview
from elicitlab.simulation.trainer import Trainer
from elicitlab.simulation.unit import Unit
from elicitlab.strategies import Stage, Strategy, Tree, View
from elicitlab.strategies.external import ExternalStrategy
from elicitlab.strategies.view import BrokenRule


def hold_interview(
    unit: Unit, round: int, known: KnownRatings, trainer: Trainer, external: ExternalCode
) -> Pausable[Interview]:
    scenario, n_users = known.scenario, known.ratings.n_users
    log, winners, exportable = ResponseLog(), list[str](), True
    # The clock stands still while a model is trained, which is timed apart.
    started = time.perf_counter() - trainer.trace.retraining_seconds
    if unit.strategy:
        training = trainer.training_data(round - 1)
        model_after = yield from trainer.learner(round - 1)
        simulated = SimulatedUsers(
            scenario.hidden_ratings, training, derive(unit.shared_seed, "users")
        )
        excluded = training.known.profiles.joined(known.asked)
        users = scenario.active_users(round)
    for stage in unit.stages:
        view = open_view(unit, stage, training, round, users, excluded, log, model_after, simulated)
        try:
            is_tree = yield from _ask(stage, view, scenario, external)
        except BrokenRule as broken:
            raise Refusal(f"the strategy {stage.strategy.label!r} broke a rule: {broken}") from None
        # An export fits a tree after one user's earlier screens, so all must have seen those.
        exportable &= is_tree and _same_for_all(log)
        log += ResponseLog((view.responses,))
        winners += view.winners
    log, leaves_at = unit.behaviour.cut_short(log, n_users, unit.shared_seed)
    seconds = time.perf_counter() - trainer.trace.retraining_seconds - started
    return Interview(list(log), leaves_at, winners, exportable, seconds)


def open_view(
    unit: Unit,
    stage: Stage,
    training: TrainingData,
    round: int,
    users: IndexArray,
    excluded_items: Ragged,
    earlier: ResponseLog,
    model_after: Callable[[ResponseLog], Model],
    simulated: SimulatedUsers,
) -> View:
    kind, n_users = stage.kind, training.known.n_users
    excluded = excluded_items if kind.about == "items" else Ragged.empty(n_users)
    for part in earlier:
        if part.kind.about == kind.about:
            excluded = excluded.joined(part.shown(n_users))

    def respond(asked: IndexArray, screens: IndexArray) -> Float32Array:
        return kind.respond(simulated, asked, screens)

    predicts = "predictions" in unit.recommender.offers()
    return View(
        training,
        round,
        kind,
        users,
        stage.screens,
        excluded,
        predicts,
        model_after,
        respond,
        earlier,
    )


def _ask(stage: Stage, view: View, scenario: Scenario, external: ExternalCode) -> Pausable[bool]:
    """Put one stage's questions, and return whether its policy was a `Tree`."""
    strategy, count = stage.strategy, stage.budget
    if not len(view.users):
        return True
    if isinstance(strategy, ExternalStrategy) and strategy.adaptive:
        for screen in range(1, stage.screens + 1):
            lists = yield from external.questions(strategy.label, view, stage.kind.width, screen)
            view.ask(view.users, lists.to_lists(view.users, stage.kind.width))
        return False
    for name, length in _external_lists(strategy, count):
        view.proposals[name, length] = yield from external.questions(name, view, length)
    if scenario.most_per_item:
        _ask_within_cap(strategy, view, count, scenario.most_per_item)
        return False
    policy = strategy.fit(view, count)
    policy.interview(view, view.users, count)
    return isinstance(policy, Tree)


def _ask_within_cap(strategy: Strategy, view: View, count: int, cap: int) -> None:
    """A few users at a time. An item leaves the catalogue when they could take it past the cap."""
    size, policy = max(cap // 2, 1), None
    users = view.stream("turns").permutation(view.users)
    for start in range(0, len(users), size):
        shown = np.hstack([part.subjects.ravel() for part in (*view.earlier, view.responses)])
        loads = np.bincount(shown[shown != NO_ITEM], minlength=len(view.catalogue))
        still_open = view.catalogue & (loads + size <= cap)
        if not still_open.any():
            break
        if policy is None or not np.array_equal(still_open, view.catalogue):
            view.catalogue = still_open
            policy = strategy.fit(view, count)
        policy.interview(view, users[start : start + size], count)


def _external_lists(strategy: Strategy, count: int) -> list[tuple[str, int]]:
    """The name of each external strategy in it, and how long its lists must be."""
    own = [(strategy.label, count)] if strategy.external and count else []
    return own + [each for given in strategy.delegations(count) for each in _external_lists(*given)]


def _same_for_all(log: ResponseLog) -> bool:
    return all((part.subjects == part.subjects[:1]).all() for part in log)
