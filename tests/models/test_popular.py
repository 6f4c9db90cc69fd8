import numpy as np

from elicitlab.models.popular import Popular
from tests.cases import ratings, training


def test_every_user_gets_the_counts_however_low_the_ratings():
    model = Popular().fit(training(ratings([{0: 5, 1: 1}, {1: 1}, {}], n_items=3)))
    assert model.scores(np.arange(3, dtype=np.int32)).tolist() == [[1, 2, 0]] * 3
