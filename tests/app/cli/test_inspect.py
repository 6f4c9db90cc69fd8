import json
import re
from pathlib import Path

import pytest

from elicitlab.data.reading import ReadOptions
from tests.client.fixtures import RATINGS, ROOT


def test_it_shows_what_the_service_would_record(elicitlab, client):
    shown = json.loads(elicitlab("inspect ratings.csv --items items.csv --scale 0,5 --json").out)
    stored = client.upload("ratings.csv", "items.csv", scale=(0, 5)).reading
    assert shown == stored.model_dump(mode="json")


def test_it_shows_the_counts_and_the_first_rows(elicitlab):
    out = elicitlab("inspect ratings.csv --items items.csv").out
    assert f"{len(RATINGS):,}" in out
    assert "Synthetic film 0" in out


def test_it_takes_a_folder_of_parts_and_a_users_file(elicitlab):
    RATINGS.write_parquet("parts", partition_by="rating")
    RATINGS.select("user", age=30).write_csv("users.csv")
    out = elicitlab("inspect parts --users users.csv").out
    assert f"{len(RATINGS):,}" in out
    assert re.search("age +quantity +1 +0", out)


def test_a_run_uploads_the_users_file(served_project, elicitlab, client):
    RATINGS.select("user", age=31).write_csv("users.csv")
    Path("spec.yaml").write_text("strategies: [random]")
    assert elicitlab("validate spec.yaml --users users.csv").code == 2
    assert elicitlab("validate spec.yaml --ratings ratings.csv --users users.csv").code == 0
    assert next(client.datasets()).reading.attributes[0].name == "age"


def test_a_files_text_stays_text(elicitlab):
    Path("odd.csv").write_text("user,item,rating\n[/red],a,4\nb,c,5\n")
    Path("titles.csv").write_text("item,title\na,\x1b[2J\nc,C\n")
    out = elicitlab("inspect odd.csv --items titles.csv").out
    assert "[/red]" in out
    assert "\x1b" not in out


def test_a_bad_row_is_refused_by_its_line_or_skipped(elicitlab):
    Path("bad.csv").write_text(Path("ratings.csv").read_text().replace("\n", "\n1,2,high,3\n", 1))
    refused = elicitlab("inspect bad.csv")
    assert (refused.code, "line 2" in refused.err) == (2, True)
    assert "1 skipped" in elicitlab("inspect bad.csv --skip-bad-rows --header").out


@pytest.mark.parametrize("command", ["inspect", "validate", "run"])
def test_each_reading_option_is_offered_and_in_the_manual(elicitlab, command):
    help, manual = elicitlab(f"{command} --help").out, (ROOT / "docs/data.md").read_text()
    for name in ReadOptions.model_fields:
        assert f"--{name.replace('_', '-')}" in help
        assert f"`{name}`" in manual
