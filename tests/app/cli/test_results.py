import json
import re
import subprocess
from pathlib import Path

import polars as pl
import pytest
import yaml

from elicitlab.client import Refusal
from elicitlab.data.sample import sample_frames

SIGNUP = {"protocol": {"type": "signup", "folds": 2}, "repeats": 2, "metrics": ["ndcg"]}


@pytest.fixture(scope="module")
def spec(client):
    """On enough users for popular questions to be recommended."""
    return SIGNUP | {"dataset": client.upload(*sample_frames(600, 120, 30), name="more").id}


@pytest.fixture(scope="module")
def pair(client, spec):
    """A good strategy, and then a poor one under the same name."""
    strategies = [{"type": "popularity"}, {"type": "random", "questions": 1}]
    labels = {"note": "[red]x"}
    return [
        client.run(spec | {"strategies": [one | {"name": "mine"}], "labels": labels}).id
        for one in strategies
    ]


@pytest.fixture
def files(served_project, client, pair):
    for name, id in zip(("a.json", "exp_b.json"), pair, strict=True):
        Path(name).write_bytes(client.download(id, "results"))


def test_ids_and_files_compare_alike(files, elicitlab, client, pair, monkeypatch, dead_url):
    a, b = pair
    said = elicitlab(f"compare {a} {b}").out
    assert re.search(r"mine: B is worse than A on ndcg, -[\d.]+% \(95% interval -", said)
    assert re.search("strategies.mine +popularity +random", said)
    assert "a loss for profile size" in said
    assert "note=[red]x" in said
    assert "B is better than A" in elicitlab(f"compare {b} {a}").out
    assert "B equals A" in elicitlab(f"compare a.json {a}").out
    assert client.compare(client.results(a), Path("exp_b.json")) == client.compare(a, b)

    monkeypatch.setenv("ELICITLAB_URL", dead_url)
    assert elicitlab("compare a.json exp_b.json").out == said
    as_json = json.loads(elicitlab("compare a.json exp_b.json --json").out)
    assert as_json == client.compare(a, b).model_dump(mode="json")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda results: results["spec"].update(seed=9), "no intervals: they differ in `seed`"),
        (lambda results: results.update(samples=[], origin=None), "no strategy and metric in"),
    ],
)
def test_a_comparison_says_what_it_cannot_tell(files, elicitlab, change, said):
    change(results := json.loads(Path("exp_b.json").read_text()))
    Path("b.json").write_text(json.dumps(results))
    out = elicitlab("compare a.json b.json").out
    assert said in out
    assert "worse" not in out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("compare a.json absent.json", "cannot read absent.json"),
        ("compare a.json ratings.csv", "is not a `results.json`"),
        ("compare a.json exp_0", "no experiment 'exp_0'"),
        ("export {} mien", "did you mean 'mine'"),
        ("export {} mine --out .", "is not a file"),
    ],
)
def test_bad_input_exits_2(files, elicitlab, pair, line, said):
    ran = elicitlab(line.format(pair[0]))
    assert (ran.code, said in ran.err, Path("questionnaire.json").exists()) == (2, True, False)


def test_a_winner_that_fails_its_gate_does_not_replace_the_shipped_questionnaire(
    served_project, elicitlab, spec
):
    gates = [{"strategy": "popularity", "min_gain_pct": 900}]
    Path("a.yaml").write_text(yaml.dump(spec | {"strategies": ["popularity"], "gates": gates}))
    Path("questionnaire.json").write_text("shipped")
    ran = elicitlab("run a.yaml --out . --json")
    assert (ran.code, json.loads(ran.out)["recommendation"]["strategy"]) == (1, "popularity")
    assert Path("questionnaire.json").read_text() == "shipped"


def test_a_run_writes_the_recommended_questionnaire_which_a_spec_can_name(
    served_project, elicitlab, client, spec
):
    name = "top/5 é"
    Path("a.yaml").write_text(
        yaml.dump(spec | {"strategies": [{"type": "popularity", "name": name}]})
    )
    ran = elicitlab("run a.yaml --out out --json")
    id = json.loads(ran.out)["origin"]["id"]
    assert f"questionnaire.json holds the questions of {name!r}" in ran.err
    assert elicitlab(f"export {id} '{name}' --out specs/q.json").code == 0
    assert Path("specs/q.json").read_bytes() == Path("out/questionnaire.json").read_bytes()
    listed = Path("out/report.md").read_text().partition("Users rate these. ")[2].splitlines()[0]
    for shown in elicitlab("run a.yaml"), elicitlab(f"show {id}"):
        assert listed in " ".join(shown.out.split())

    member = {"type": "fixed", "file": "q.json"}
    replay = spec | {"strategies": [{"type": "chain", "members": [member]}]}
    Path("specs/b.yaml").write_text(yaml.dump(replay))
    refused = elicitlab("run specs/b.yaml")
    assert (refused.code, "fitted on this very dataset" in refused.err) == (2, True)
    Path("c.yaml").write_text(
        yaml.dump(spec | {"strategies": [member | {"file": "out/questionnaire.json"}]})
    )
    refused = elicitlab("run c.yaml --out specs/../out")
    assert (refused.code, "which this run would replace" in refused.err) == (2, True)
    Path("loop").symlink_to("loop")
    for unreadable in "loop", "a\0b":
        Path("c.yaml").write_text(yaml.dump(spec | {"strategies": [member | {"file": unreadable}]}))
        assert elicitlab("run c.yaml --out out").code == 2
    later = pl.read_csv("ratings.csv").with_columns(pl.col("timestamp") + 365 * 86_400)
    newer = client.upload(later, name="newer").id
    Path("specs/b.yaml").write_text(yaml.dump(replay | {"dataset": newer}))
    asked = client.audit(client.run("specs/b.yaml").id, 0)["questions"]["item"]
    assert set(asked) == set(client.export(id, name).stages[0].nodes[0].ask)


def test_a_failed_export_leaves_the_results(served_project, elicitlab, pair, monkeypatch):
    def refuse(*_):
        raise Refusal("too large")

    monkeypatch.setattr("elicitlab.Client.export", refuse)
    Path("questionnaire.json").write_text("shipped")
    ran = elicitlab(f"show {pair[0]} --out .")
    assert (ran.code, Path("questionnaire.json").read_text()) == (0, "shipped")
    assert "cannot export 'mine': too large" in ran.err
    assert "is an earlier one" in ran.err
    assert Path("results.json").exists()


def test_the_light_client_compares_and_exports(files, light, pair):
    assert b"B is worse" in subprocess.check_output(
        ["elicitlab", "compare", "a.json", "exp_b.json"]
    )
    subprocess.run(["elicitlab", "export", pair[0], "mine"], check=True)
    assert json.loads(Path("questionnaire.json").read_text())["strategy"] == "mine"
