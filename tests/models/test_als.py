from dataclasses import replace

import numpy as np
import pytest

from elicitlab.models.als import Als
from tests.cases import dense, random_ratings


def objective(known, als):
    values = dense(known)
    return (values > 0) * 1.0 if known.implicit else values, 1 + als.alpha * values


def loss(known, als, users, items):
    target, confidence = objective(known, als)
    penalty = als.regularization * (np.sum(users**2) + np.sum(items**2))
    return np.sum(confidence * (target - users @ items.T) ** 2) + penalty


def exact(known, als):
    """Alternating least squares as in the textbook, from the same initial values."""

    def solve(fixed, targets, confidences):
        ridge = als.regularization * np.eye(fixed.shape[1])
        rows = zip(targets, confidences, strict=True)
        return np.array(
            [np.linalg.solve(fixed.T * c @ fixed + ridge, c * t @ fixed) for t, c in rows]
        )

    (target, confidence), (_, items) = objective(known, als), als.initial(known, 0, spread=0.1)
    for _ in range(als.iterations):
        users = solve(items, target, confidence)
        items = solve(users, target.T, confidence.T)
    return users, items


@pytest.mark.parametrize("implicit", [False, True])
@pytest.mark.parametrize(
    "parameters", [{"factors": 4}, {"factors": 10}, {"alpha": 10, "factors": 4}]
)
@pytest.mark.parametrize("users", [150, 1000])  # with more, an item's ratings span several chunks
def test_it_reaches_the_loss_of_exact_least_squares(parameters, implicit, users):
    known = replace(random_ratings(0, users, items=120, density=0.15), implicit=implicit)
    als = Als(**parameters)
    model = als.factorise(known, seed=0)
    best = loss(known, als, *exact(known, als))
    assert loss(known, als, model.users, model.items) == pytest.approx(best, rel=0.01)


def test_the_kernel_for_large_data_gives_the_same_bits(monkeypatch):
    known = random_ratings(0, users=5000, items=30, density=0.5)  # items of over 256 batches
    plain = Als().factorise(known, seed=0)
    monkeypatch.setattr("elicitlab.models.als._CACHED_NUMBERS", 0)
    fetched = Als().factorise(known, seed=0)
    assert (fetched.users == plain.users).all()
    assert (fetched.items == plain.items).all()
