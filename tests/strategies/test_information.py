import numpy as np
import pytest

from elicitlab.arrays import NO_ITEM
from elicitlab.questions import KINDS
from elicitlab.strategies import information
from elicitlab.strategies.information import Candidates, Hypotheses
from tests.cases import random_ratings, training


@pytest.mark.parametrize("kind", ["rate", "pair"])
@pytest.mark.parametrize("at_once", [2, 128])
def test_paths_that_choose_together_get_what_each_would_alone(monkeypatch, kind, at_once):
    monkeypatch.setattr(information, "_PATHS_AT_ONCE", at_once)
    data, kind = training(random_ratings(0, users=200, items=30)), KINDS.parse(kind)
    candidates = Candidates(Hypotheses.of(data), kind, kind.candidates(data.most_liked, data))
    counts = [6, 6, 4, 1, 1]
    weights = np.random.default_rng(0).dirichlet(np.ones(200), len(counts)).astype(np.float32)
    taken, taken_alone = np.zeros((2, len(counts), len(candidates.questions)), bool)

    together = candidates.choose(weights, taken, counts)
    for n, count in enumerate(counts):
        (alone,) = candidates.choose(weights[n : n + 1], taken_alone[n : n + 1], [count])
        assert together[n].tolist() == [*alone, *[NO_ITEM] * (6 - count)]
    assert (together != NO_ITEM).sum(axis=1).tolist() == counts
    assert (taken == taken_alone).all()
