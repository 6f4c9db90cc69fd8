"""Reads a finished unit's trace for an audit, whichever release stored it."""

from dataclasses import dataclass

import numpy as np

from elicitlab.arrays import indices_of
from elicitlab.data.dataset import Dataset
from elicitlab.kernels.ragged import Ragged
from elicitlab.protocols import Scenario
from elicitlab.questions import Rate, Responses
from elicitlab.questions.behaviour import STAYED
from elicitlab.simulation import Unit
from elicitlab.simulation.records import History, Interview, Observation, Trace, unpack


def read_history(trace: bytes, unit: Unit, dataset: Dataset) -> History:
    if unit.engine_version != "1":
        return unpack(Trace, trace).history
    old, scenario = unpack(_FirstTrace, trace), unit.scenario(dataset)
    interviews = [_with_responses(each.questions, scenario) for each in old.interviews]
    return interviews, [each.observation for each in old.evaluations]


@dataclass
class _FirstInterview:
    questions: Ragged


@dataclass
class _FirstEvaluation:
    observation: Observation


@dataclass
class _FirstTrace:
    """Engine version 1 stored the questions alone, since the answers follow from the split."""

    interviews: list[_FirstInterview]
    evaluations: list[_FirstEvaluation]


def _with_responses(questions: Ragged, scenario: Scenario) -> Interview:
    users = indices_of(questions.sizes > 0)
    lists = questions.to_lists(users, int(questions.sizes.max()))
    values = scenario.hidden_ratings.lookup(users, lists)
    stages = [Responses(Rate(), users, lists[..., None], values[..., None])] if len(users) else []
    return Interview(stages, np.full(len(questions.sizes), STAYED, np.int32), [], False, 0)
