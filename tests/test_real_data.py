"""Each public dataset, as its publisher lays it out, from upload to results."""

import pytest

from elicitlab import Client
from tests.cases import row

ACCURACY = ("precision", "recall", "hit_rate", "mrr", "map", "ndcg", "ndcg_graded")
FILES = {
    "ml-1m": ("ratings.dat", "movies.dat"),
    "ml-100k": ("u.data", "u.item"),
    "recbole-ml-100k": ("ml-100k.inter", "ml-100k.item"),
    "ml-latest-small": ("ratings.csv", "movies.csv"),
    "movietweetings": ("ratings.dat", "movies.dat"),
    "filmtrust": ("ratings.txt",),
    "lastfm": ("user_artists.dat",),
}


@pytest.fixture
def results_of(service, real_data):
    def run(name, **more):
        with Client(service.url, service.token) as client:
            dataset = client.upload(*(real_data / name / file for file in FILES[name]))
            spec = {"dataset": dataset.id, "strategies": ["popularity", "random"], "repeats": 2}
            return client.results(client.run(spec | more).id)

    return run


@pytest.mark.parametrize("name", FILES)
def test_the_defaults_give_sensible_figures(results_of, name):
    results = results_of(name)
    popularity, random = results.costs
    recall = row(results, strategy="popularity", metric="recall", effect="total")
    assert popularity.answer_rate > 5 * random.answer_rate
    assert recall.baseline > 5 * 10 / results.data.items  # what a random list would find
    assert recall.change_pct > 0


def test_at_sign_up_asking_helps_and_our_own_strategies_help_most(results_of):
    names = ["random", "popularity", "informative", "adaptive"]
    results = results_of("ml-1m", protocol="signup", strategies=names, repeats=1)
    random, popularity, *ours = (row(results, strategy=n, metric="ndcg") for n in names)
    assert 0 < random.change_pct < 12 < popularity.change_pct
    assert all(each.change_pct > popularity.change_pct for each in ours)
    assert results.recommendation.strategy in names[2:]


def test_two_layouts_of_the_same_ratings_give_identical_accuracy(results_of):
    plain, atomic = (
        [each for each in results_of(name).rows if each.metric in ACCURACY]
        for name in ("ml-100k", "recbole-ml-100k")
    )
    assert plain == atomic != []
