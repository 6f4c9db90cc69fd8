import itertools
import sys
import uuid

import httpx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from elicitlab import Client, to_pandas
from elicitlab.api import Dataset, Page
from elicitlab.client import FunctionError, Refusal, ServiceError
from tests.client.fixtures import RATINGS, SMALL, code_blocks
from tests.servers import Deployment

TEMPORAL = {"type": "temporal", "periods": 7}


def popular(turn):
    return turn.best(turn.matrix.getnnz(axis=0))


def mine(call, dataset, **more):
    strategies = [{"type": "external", "name": "mine", "call": call}]
    labels = {"test": uuid.uuid4().hex}
    return SMALL | {"dataset": dataset.id, "strategies": strategies, "labels": labels} | more


def status_of(client, spec):
    (experiment,) = client.experiments(labels=spec["labels"])
    return experiment.status


@pytest.fixture(scope="module", params=["sample", "ml-1m"])
def each_dataset(request, client, dataset):
    if request.param == "sample":
        return dataset
    return client.upload(request.getfixturevalue("real_data") / "ml-1m/ratings.dat")


@pytest.mark.parametrize(
    "protocol",
    [{"type": "holdout", "rounds": 2}, TEMPORAL | {"window": "first"}],
    ids=["holdout", "temporal"],
)
def test_a_copy_of_a_built_in_strategy_gets_its_figures(client, each_dataset, protocol):
    setting = {"protocol": protocol, "repeats": 1}
    original = client.run(mine(None, each_dataset, **setting, strategies=["highest_predicted"]))
    asked = client.audit(original.id, 0)["questions"]
    copy = client.run(
        mine(lambda turn: asked.filter(round=turn.info.round), each_dataset, **setting)
    )
    ours, theirs = (client.rows(each.id).drop("strategy") for each in (copy, original))
    assert_frame_equal(ours, theirs, check_exact=True)
    assert ours["change_pct"].abs().max() > 0


def test_factors_and_their_lists_give_the_same_figures(client, dataset):
    def factors(turn):
        matrix = turn.matrix.toarray().astype(float)
        items = np.linalg.svd(matrix, full_matrices=False)[2][:8].T
        return matrix @ items, items

    def lists(turn):
        users, items = factors(turn)
        return turn.best(lambda rows: users[rows] @ items.T)

    def values(function):
        recommender = {"type": "external", "answers": function.__name__, "call": function}
        spec = mine(None, dataset, strategies=["popularity"], recommender=recommender)
        return client.rows(client.run(spec).id).filter(pl.col("segment").is_null(), group="all")

    assert_frame_equal(values(factors), values(lists))


def test_only_the_first_turn_is_answered_twice(client, dataset):
    repeats = []

    def spoils_its_matrix(turn):
        repeats.append(turn.info.repeat)
        answer = turn.best(turn.matrix.sum(axis=0).A1)
        turn.matrix.data *= -1
        return answer

    client.run(mine(spoils_its_matrix, dataset, repeats=3))
    assert sorted(repeats[1:]) == [0, 1, 2]
    assert repeats[0] == repeats[1]


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (lambda turn: 1 / 0, FunctionError, "'mine' in repeat ., round 1 raised ZeroDivision"),
        (lambda turn: sys.exit(0), FunctionError, "raised SystemExit"),
        (lambda turn: {turn.users[0]: ["nope"]}, Refusal, "'mine' in .* item 'nope' for user"),
        (
            lambda turn, seeds=itertools.count(): turn.best(  # noqa: B008
                np.random.default_rng(next(seeds)).random(len(turn.items))
            ),
            Refusal,
            "two different answers.*`turn.seed`",
        ),
    ],
)
def test_a_faulty_function_fails_the_experiment(client, dataset, function, error, cause):
    with pytest.raises(error, match=cause) as raised:
        client.run(spec := mine(function, dataset))
    (ended,) = client.experiments(labels=spec["labels"])
    assert (ended.status, ended.error, ended.refused) == ("failed", str(raised.value), True)


def test_any_text_of_an_exception_fails_the_experiment(client, dataset):
    def raises(turn):
        raise ValueError("a\0b\ud800" + "c" * 5000)

    with pytest.raises(FunctionError):
        client.run(spec := mine(raises, dataset))
    assert "ValueError: a b ccc" in next(client.experiments(labels=spec["labels"])).error


@pytest.mark.parametrize("sound_calls", [0, 2], ids=["first turn", "later turn"])
def test_nan_factors_are_called_nan(client, dataset, sound_calls):
    calls = itertools.count()

    def train(turn):
        users = np.ones((len(turn.user_ids), 2))
        users[0, 0] = 1 if next(calls) < sound_calls else np.nan
        return users, np.ones((len(turn.item_ids), 2))

    recommender = {"type": "external", "call": train}
    with pytest.raises(Refusal, match="has a factor that is NaN"):
        client.run(spec := mine(None, dataset, strategies=["random"], recommender=recommender))
    assert status_of(client, spec) == "failed"


def test_a_time_out_cancels_a_run(client, dataset):
    with pytest.raises(TimeoutError):
        client.run(spec := mine(popular, dataset), timeout=0)
    assert status_of(client, spec) == "cancelled"


def test_ctrl_c_before_the_submissions_reply_cancels_too(client, dataset, monkeypatch):
    def interrupted(*request, **more):
        monkeypatch.undo()
        httpx.Client.request(*request, **more)
        raise KeyboardInterrupt

    monkeypatch.setattr(httpx.Client, "request", interrupted)
    with pytest.raises(KeyboardInterrupt):
        client.run(spec := mine(popular, dataset))
    assert [one.status for one in client.experiments(labels=spec["labels"])] == ["cancelled"]


def test_waiting_can_be_taken_up_again_and_never_imports_a_call(client, dataset):
    id = client.submit(mine("sys:exit", dataset)).id
    with pytest.raises(TimeoutError):
        client.wait(id, timeout=0.3)
    assert client.wait(id, {"mine": popular}).status == "succeeded"


def test_an_experiment_that_is_cancelled_during_a_turn_says_so(client, dataset):
    id = client.submit(mine(None, dataset)).id
    with pytest.raises(ServiceError, match="was cancelled"):
        client.wait(id, {"mine": lambda turn: client.cancel(id) and popular(turn)})


def test_gates_apply_to_a_finished_experiment(client, dataset):
    id = client.run(mine(popular, dataset)).id
    gate = {"strategy": "mine", "against": {"results": client.results(id)}, "min_gain_pct": 0}
    judged = client.judge(id, [gate])
    assert (judged.verdict, judged.gates[0].gain_pct) == ("pass", 0)


def test_results_reach_pandas_without_pyarrow(client, dataset, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    rows = client.rows(client.run(mine(None, dataset, strategies=["popularity"])).id)
    frame = to_pandas(rows)
    assert list(frame) == rows.columns
    assert frame["metric"].tolist() == rows["metric"].to_list()
    assert frame["segment"].isna().sum() == rows["segment"].null_count() > 0
    assert frame["change_pct"].sum() == pytest.approx(rows["change_pct"].sum())


def test_a_bad_spec_is_refused_with_its_field(client, dataset):
    with pytest.raises(Refusal, match="did you mean 'popularity'") as refused:
        client.validate({"dataset": dataset.id, "strategies": ["populrity"]})
    assert refused.value.field == "strategies.0"


def test_a_list_goes_on_over_its_pages(client, dataset):
    other = client.upload(pl.DataFrame({"user": ["a", "b"], "item": ["x", "y"]}))
    listed = [each.id for each in client._listed(Page[Dataset], "/datasets", limit=1)]
    assert listed == [each.id for each in client.datasets()]
    assert listed.index(other.id) < listed.index(dataset.id)


def test_the_manuals_example_runs(served_project):
    exec(code_blocks("client.md", "python")[0], names := {"__name__": "manual"})
    assert set(names["headline"]["strategy"]) == {"popularity", "liked"}
    assert len(names["headline"]) == 4


def test_a_run_survives_the_services_crash_during_a_turn(tmp_path):
    with (
        Deployment(tmp_path, lease_seconds=1) as server,
        Client(server.url, server.token) as client,
    ):
        dataset, first = client.upload(RATINGS), server.api.child

        def crashes_the_service(turn):
            if server.api.child is first:
                server.api.kill()
                server.api.launch()
            return popular(turn)

        assert client.run(mine(crashes_the_service, dataset, repeats=1)).status == "succeeded"
        assert server.api.child is not first
