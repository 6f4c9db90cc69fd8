"""Fits an arm's strategy and recommender on all of the data, and writes them as a questionnaire."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from elicitlab import questionnaire
from elicitlab.arrays import NO_ITEM, Float32Array, IndexArray
from elicitlab.data.dataset import Dataset
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.experiment.provenance import fitted_on
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.regression import count_together
from elicitlab.models import Model
from elicitlab.models.cold_start import ColdStarted
from elicitlab.models.regression import Regression
from elicitlab.models.targets import FactorTargets, ItemTargets
from elicitlab.questionnaire import RESPONSES, Questionnaire
from elicitlab.questions import QuestionKind, ResponseLog, SimulatedUsers
from elicitlab.simulation.interview import open_view
from elicitlab.simulation.running import hold_blas_to_one_thread
from elicitlab.simulation.unit import Unit, population_of
from elicitlab.strategies import Stage, Tree
from elicitlab.strategies.fixed import subject_names
from elicitlab.strategies.tree import END

MOST_FEATURES = 4000
"""With more, the regression's part of the file would pass 50 MB."""


def export(
    name: str, units: Sequence[Unit], dataset: Dataset, length: int | None = None
) -> Questionnaire:
    """An arm, with the settings that tuning chose most often, cut to `length` screens."""
    hold_blas_to_one_thread()
    settings = [unit.changed(repeat=0, fold=0) for unit in units]
    ((key, _),) = Counter(unit.key for unit in settings).most_common(1)
    unit = next(unit for unit in settings if unit.key == key)
    population = population_of(dataset, unit.protocol)
    all_items = np.ones(len(population.items), np.bool_)
    training = unit.training_data(population, population.ratings, all_items)
    model = None if unit.recommender.external else unit.recommender.fit(training)

    stages: list[questionnaire.Stage] = []
    screens: list[tuple[QuestionKind, IndexArray]] = []
    for stage, tree in _fitted(unit, training, model):
        left = (length or unit.screens) - sum(each.screens for each in stages)
        if left > 0:
            stage = stage._replace(screens=min(stage.screens, left))
            nodes, shown = _cut(tree, stage, screens, training)
            stages.append(
                questionnaire.Stage(
                    ask=stage.kind.as_spec(),
                    shown=stage.kind.width,
                    screens=stage.screens,
                    nodes=nodes,
                )
            )
            screens.append((stage.kind, shown))

    recommender = None
    if (
        isinstance(model, ColdStarted)
        and "regression" in unit.recommender.offers()
        and unit.update == "fold_in"
    ):
        recommender = _recommender(model.regression, screens)
    named = {id for stage in stages for node in stage.nodes for id in node.ask}
    named |= set(recommender.items if recommender else ())
    titles = population.items.select("item", "title").drop_nulls().rows()
    return Questionnaire(
        format=1,
        strategy=name,
        dataset_hash=unit.dataset_hash,
        subjects=unit.protocol.subjects,
        fitted_on=fitted_on(unit, population),
        liked_above=unit.relevant_above,
        stages=stages,
        titles={id: title for id, title in titles if id in named},
        recommender=recommender,
    )


def _fitted(
    unit: Unit, training: TrainingData, model: Model | None
) -> Iterator[tuple[Stage, Tree]]:
    """Each stage's tree.

    A later stage must know what was shown before, so one user goes through them without answering.
    """
    known, someone = training.known, np.zeros(1, np.int32)
    nobody = SimulatedUsers(known.where(np.zeros(len(known), np.bool_)), training, 0)
    log, excluded = ResponseLog(), Ragged.empty(known.n_users)

    def model_after(_: ResponseLog) -> Model:
        if model is None:
            raise Refusal(
                "its questions come from your own recommender, which the service cannot train"
            )
        return model

    for stage in unit.stages:
        view = open_view(unit, stage, training, 1, someone, excluded, log, model_after, nobody)
        tree = stage.strategy.fit(view, stage.budget)
        assert isinstance(tree, Tree)
        tree.interview(view, someone, stage.budget)
        log += ResponseLog((view.responses,))
        yield stage, tree


def _cut(
    tree: Tree,
    stage: Stage,
    earlier: Sequence[tuple[QuestionKind, IndexArray]],
    training: TrainingData,
) -> tuple[list[questionnaire.Node], IndexArray]:
    """The nodes as a new user meets them within the budget, and all distinct screens in them."""
    kind, width, place = stage.kind, stage.kind.width, len(earlier)
    names = [subject_names(training, each) for each in [*(each for each, _ in earlier), kind]]
    before = {
        s for each, shown in earlier if each.about == kind.about for s in shown.ravel().tolist()
    }
    nodes, screens = [], dict[tuple[int, ...], None]()
    pending = [(0, stage.budget, before)]
    for index, left, seen in pending:
        node = tree.nodes[index]
        is_last = node.on == NO_ITEM
        listed = [*node.subjects, *(tree.fallback if is_last and tree.fallback is not None else ())]
        subjects = list(islice((s for s in dict.fromkeys(map(int, listed)) if s not in seen), left))
        padded = subjects + [NO_ITEM] * (-len(subjects) % width)
        screens |= dict.fromkeys(tuple(padded[n : n + width]) for n in range(0, len(padded), width))
        written = questionnaire.Node(ask=[names[place][s] for s in subjects])
        if not is_last and left > len(padded):
            on_stage, onward = place - node.stages_back, {}
            for child in dict.fromkeys(child for child in node.children if child != END):
                onward[child] = len(pending)
                pending.append((child, left - len(padded), seen | set(subjects)))
            by_response = {
                r: onward[c] for r, c in zip(RESPONSES, node.children, strict=True) if c != END
            }
            written = questionnaire.Node(
                ask=written.ask, on=names[on_stage][node.on], on_stage=on_stage, next=by_response
            )
        nodes.append(written)
    return nodes, np.array(list(screens), np.int32).reshape(-1, width)


def _recommender(
    regression: Regression, screens: Sequence[tuple[QuestionKind, IndexArray]]
) -> questionnaire.Recommender:
    training, targets = regression.training, regression.targets
    if sum(shown.size * len(kind.features) for kind, shown in screens) > MOST_FEATURES:
        raise Refusal(
            "this questionnaire is too large to export; give it fewer `paths` or `questions`"
        )
    asked = [regression.panel.ask(kind, shown) for kind, shown in screens]
    moments = regression.moments([*regression.attribute_features(), *asked])
    indices = iter((moments.index_of - 1).tolist())  # those that are left out get -1

    attributes = {
        name: [
            questionnaire.AttributeBand(
                **dict(band), index=None if (index := next(indices)) < 0 else index
            )
            for band in training.attributes[name].bands
        ]
        for name in regression.attributes
    }
    written = [
        _screen(place, kind, screen, names, indices)
        for place, (kind, shown) in enumerate(screens)
        for names in [subject_names(training, kind)]
        for screen in shown.tolist()
    ]
    items = targets.items if isinstance(targets, ItemTargets) else training.most_liked
    order = np.argsort(training.ties[items])  # the reader gives a tie to the earlier item
    columns = order if isinstance(targets, ItemTargets) else np.arange(len(targets.prior))
    together, sums = count_together(moments.sample.bits[1:]), moments.sums[1:, columns]
    return questionnaire.Recommender(
        items=training.item_ids.gather(items[order]).to_list(),
        item_factors=_short(targets.item_factors[items[order]])
        if isinstance(targets, FactorTargets)
        else None,
        prior=_short(targets.prior[columns]),
        target_means=_short(moments.target_means[columns]),
        users=moments.sample.size,
        ridge=moments.sample.ridge,
        ignores_unknown=regression.ignores_unknown,
        screens=written,
        attributes=attributes,
        together=[row[: n + 1] for n, row in enumerate(together.tolist())],
        sums=sums.astype(np.int64).tolist() if (sums == sums.round()).all() else _short(sums),
    )


def _screen(
    stage: int, kind: QuestionKind, subjects: list[int], names: list[str], indices: Iterator[int]
) -> questionnaire.Screen:
    features = []
    for place, subject in enumerate(subjects):
        first = place - place % kind.linked
        own = subjects[first : first + kind.linked] if kind.about == "items" else []
        for responses in kind.features:
            if (index := next(indices)) >= 0:
                own_items = [names[item] for item in own if item != NO_ITEM]
                features.append(
                    questionnaire.Feature(
                        index=index,
                        about=names[subject],
                        responses=list(responses),
                        own_items=own_items,
                    )
                )
    shown = [names[subject] for subject in subjects if subject != NO_ITEM]
    return questionnaire.Screen(stage=stage, shown=shown, features=features)


def _short(values: Float32Array) -> Any:
    """As nested lists, each number with only the digits that a float32 has."""
    return values.astype(str).astype(np.float64).tolist()
