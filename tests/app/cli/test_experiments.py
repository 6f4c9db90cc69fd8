import json
from pathlib import Path

from tests.client.fixtures import RATINGS, SMALL


def test_a_finished_experiment_is_listed_and_shown(served_project, elicitlab, client, dataset):
    spec = {"dataset": dataset.id, "strategies": ["popularity"], "labels": {"note": "[bold]x"}}
    id = client.run(SMALL | spec).id
    assert "note=[bold]x" in elicitlab("list --label note=[bold]x --status succeeded").out
    assert [each["id"] for each in json.loads(elicitlab("list --limit 1 --json").out)] == [id]
    assert "popularity" in elicitlab(f"show {id} --out kept").out
    assert Path("kept/results.json").read_bytes() == client.download(id, "results")


def test_a_waiting_experiment_is_cancelled(served_project, elicitlab, client, dataset):
    id = client.submit(SMALL | {"dataset": dataset.id, "strategies": ["external"]}).id
    assert elicitlab(f"show {id} --out kept").code == 2
    assert elicitlab(f"cancel {id}").code == 0
    assert json.loads(elicitlab(f"show {id} --json").out)["status"] == "cancelled"


def test_experiments_and_datasets_are_deleted(served_project, elicitlab, client):
    dataset = client.upload(RATINGS.head(-1), name="short-lived").id
    spec = SMALL | {"dataset": dataset, "strategies": ["external"]}
    first, second = client.submit(spec).id, client.submit(spec).id
    assert [elicitlab(f"{command} {first}").code for command in ("delete", "show")] == [0, 2]
    assert "--with-experiments" in elicitlab(f"delete {dataset}").err
    assert elicitlab(f"delete {dataset} --with-experiments").code == 0
    assert elicitlab(f"show {second}").code == elicitlab(f"delete {dataset}").code == 2
    assert "exp_ or ds_" in elicitlab("delete short-lived").err


def test_an_unknown_id_is_bad_input(served_project, elicitlab):
    assert elicitlab("show absent").code == elicitlab("cancel a/b").code == 2
