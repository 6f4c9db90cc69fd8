import base64
import gzip
import json
import re

MAIN = {"labels": {"branch": "main"}, "strategies": ["popularity"], "repeats": 1}


def runs(page):
    return [int(number) for number in re.findall(r">run (\d+)<", page)]


def test_runs_keep_their_numbers_and_no_line_joins_two_datasets(writer, team):
    team.run(**MAIN)
    team.json("POST", f"/experiments/{team.submit(**MAIN | {'strategies': ['external']})}/cancel")
    team.run(**MAIN, metrics=["ndcg"])
    team.upload(size=(100, 80, 40))
    team.run(**MAIN)
    team.run(**MAIN | {"labels": {"branch": "newer"}})

    page = writer.get("/history").text
    assert "History of branch=main" in page and runs(page) == [4, 3, 1]
    assert runs(writer.get("/history?metric=precision").text) == [4, 1]
    packed = re.search('data-packed="(.*?)"', page)[1]
    for figure in json.loads(gzip.decompress(base64.b64decode(packed)))["figures"]:
        panels = {run: panel for panel, _, run, *_ in figure["views"][""]}
        assert panels[1] == panels[3] != panels[4]
    assert "the data" in page.partition(">run 4<")[2].partition(">run 3<")[0]


def test_deleting_a_run_moves_no_number_and_frees_none(writer, team):
    first, _, last = (team.run(**MAIN) for _ in range(3))
    for id in first, last:
        team.delete(f"/v1/experiments/{id}").raise_for_status()
    team.run(**MAIN)
    assert runs(writer.get("/history").text) == [4, 2]


def test_runs_on_other_splits_are_compared_without_a_verdict(writer, team):
    pair = [team.run(seed=seed) for seed in (0, 1)]
    page = writer.get("/history/compare", params={"run": pair}).text
    assert set(re.findall(r'<td><span class="badge \w+">(.*?)<', page)) == {"not tested"}
    assert "<td><code>seed</code></td><td>0</td><td>1</td>" in page
    assert "exactly two" in writer.get("/history/compare", params={"run": pair[0]}).text
