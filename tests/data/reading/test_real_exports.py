"""Small files in the manner of real exports, through `elicitlab inspect`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client.fixtures import elicitlab, project, served_project  # noqa: F401

INPUTS = Path(__file__).parent / "inputs"


@pytest.fixture
def inspect(elicitlab, monkeypatch):  # noqa: F811
    """The record, or the refusal's message."""

    def inspect(folder, arguments="ratings.csv"):
        monkeypatch.chdir(INPUTS / folder)
        ran = elicitlab(f"inspect {arguments} --json")
        assert ran.code in (0, 2)
        return ran.err if ran.code else json.loads(ran.out)

    return inspect


@pytest.mark.parametrize(
    ("folder", "arguments", "expected"),
    [
        ("backslash-quotes", "ratings.csv", {"ratings": 40}),
        ("tsv-quote-swallows-rows", "plays.tsv", {"ratings": 40, "users": 8}),
        ("id-and-isbn", "ratings.csv --items items.csv", {"items": 12, "share_matched": 1}),
        ("null-words-as-ids", "ratings.csv --skip-bad-rows", {"ratings": 32, "users": 8}),
        ("zeros-under-half", "ratings.csv --not-rated 0", {"ratings": 27, "scale": [1, 5]}),
        ("item-before-user", "ratings.csv --user-column 2 --item-column 1", {"users": 40}),
        ("dates-as-items", "checkins.tsv --item-column 5 --rating-column none", {"users": 8}),
        (
            "empty-user-id-column",
            "ratings.csv --user-column user_pseudo_id --skip-bad-rows",
            {"items": 12},
        ),
    ],
)
def test_an_export_is_read_as_its_owner_means_it(inspect, folder, arguments, expected):
    assert expected.items() <= inspect(folder, arguments).items()


@pytest.mark.parametrize("skip", ["", "--skip-bad-rows"])
@pytest.mark.parametrize(
    ("folder", "arguments", "said"),
    [
        ("blocks-per-item", "combined.txt", "blocks of rows.*one row per rating"),
        ("matrix-with-header", "ratings.csv", "matrix.*one row per rating[^_]*$"),
        ("dates-as-items", "checkins.tsv", "dates; set item_column"),
        ("dates-as-items", "checkins.tsv --item-column 5", "set rating_column"),
        (
            "dislikes-counted",
            "ratings.csv",
            r"'dislike' \(24\), 'like' \(14\), 'click' \(2\).*events=",
        ),
        ("empty-user-id-column", "ratings.csv", "set user_column to one of 'user_pseudo_id'"),
        ("item-before-user", "ratings.csv", "user_column and item_column"),
        ("zeros-under-half", "ratings.csv", "not_rated to 0, or scale to 0,5"),
    ],
)
def test_refused_even_if_bad_rows_may_be_skipped(inspect, folder, arguments, said, skip):
    message = inspect(folder, f"{arguments} {skip}")
    assert re.search(said, message)
    assert "skip_bad_rows" not in message


def test_null_words_are_bad_rows(inspect):
    assert "line 2: the user id" in inspect("null-words-as-ids")
    assert (
        inspect("null-words-as-ids", "ratings.csv --skip-bad-rows")["ratings_file"]["skipped"] == 8
    )


def test_the_advice_makes_ratings_of_like_and_dislike(inspect):
    advice = re.search(r"events=(\S+)", inspect("verdict-words-dead-end"))[1]
    read = inspect("verdict-words-dead-end", f"ratings.csv --events {advice}")
    assert read["feedback"] == "explicit"
    assert [(bin["low"], bin["count"]) for bin in read["histogram"]] == [(0, 19), (1, 21)]


@pytest.mark.parametrize(
    ("items", "locale", "title"),
    [
        ("items.csv", {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}, b"Cr?me"),
        ("items-cyrillic.csv", {"PYTHONIOENCODING": "cp1252"}, b"????"),
    ],
)
def test_letters_that_the_terminal_lacks_are_replaced(items, locale, title):
    command = [sys.executable, "-m", "elicitlab_app", "inspect", "ratings.csv", "--items", items]
    folder = INPUTS / "ascii-locale"
    assert title in subprocess.check_output(command, cwd=folder, env=os.environ | locale)


@pytest.mark.parametrize(
    ("folder", "said"), [("nan-factors", "NaN"), ("placeholder-times-window", "1970-01-01")]
)
def test_a_run_that_could_give_no_figure_is_refused(served_project, elicitlab, folder, said):  # noqa: F811
    shutil.copytree(INPUTS / folder, served_project, dirs_exist_ok=True)
    ran = elicitlab("run spec.yaml --ratings ratings.csv")
    assert ran.code == 2 and said in ran.err and "seed" not in ran.err
