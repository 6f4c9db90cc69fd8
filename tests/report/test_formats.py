"""Markdown, JUnit and CSV, each read back by a parser of its own."""

import csv
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from elicitlab.report import to_csv, to_junit, to_markdown
from tests.cases import run
from tests.report.shapes import AWKWARD, EVERY_SHAPE, changed, printed, shape


def spans(results):
    tokens = MarkdownIt("commonmark").enable("table").parse(to_markdown(results))
    return [span for token in tokens for span in token.children or ()]


def cases(results):
    (suite,) = JUnitXml.fromstring(to_junit(results).encode())
    return suite, list(suite)


@pytest.mark.parametrize("name", EVERY_SHAPE)
def test_markdown_has_the_terminals_figures(name):
    def figures(text):
        return re.findall(r"[-+±][\d.,]*\d", text)

    assert figures(to_markdown(shape(name))) == figures(printed(shape(name), width=200))


def test_names_stay_text_in_markdown():
    found = spans(shape("awkward"))
    assert {span.type for span in found} == {"text", "code_inline", "strong_open", "strong_close"}
    names = [span.content for span in found if span.type == "code_inline"]
    assert all(names.count(name) >= 3 for name in AWKWARD)  # a gate and two tables
    assert any(AWKWARD[0] in span.content for span in found if span.type == "text")


def test_a_large_experiment_still_fits_a_comment():
    results = run(questions={"sweep": list(range(1, 31))}, metrics=["ndcg"], repeats=1)
    assert "the best 20 of 30" in to_markdown(results)
    assert len(to_markdown(results)) < 6000


@pytest.mark.parametrize(
    ("outcome", "informational", "kinds"),
    [
        ("pass", False, []),
        ("fail", False, [Failure]),
        ("inconclusive", False, [Error]),
        ("fail", True, [Skipped]),
    ],
)
def test_junit_blocks_a_build_when_the_verdict_does(outcome, informational, kinds):
    update = {"outcome": outcome, "informational": informational}
    suite, found = cases(changed(shape("awkward"), "gates", update))
    assert [[type(result) for result in case.result] for case in found] == [kinds] * 5
    totals = [5 * (kind in kinds) for kind in (Failure, Error, Skipped)]
    assert [suite.tests, suite.failures, suite.errors, suite.skipped] == [5, *totals]


def test_junit_without_gates_has_one_passing_case():
    assert [case.is_passed for case in cases(shape("holdout"))[1]] == [True]


def test_names_stay_text_in_junit():
    names = [case.name.split(" against ")[0] for case in cases(shape("awkward"))[1]]
    assert names[:4] == AWKWARD


@given(st.text("a<>&'\"]\x00\x1b\x85\uffff\U0001f600", min_size=1))
def test_junit_parses_whatever_the_name(name):
    assert len(cases(changed(shape("awkward"), "gates", {"strategy": name}))[1]) == 5


def test_csv_has_every_row_at_full_precision():
    rows = shape("one repeat").rows
    lines = list(csv.DictReader(io.StringIO(to_csv(rows))))
    assert [float(line["value"]) if line["value"] else None for line in lines] == [
        row.value for row in rows
    ]
    assert {line["ci_low"] for line in lines} == {""}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@a", " =1"])
def test_a_name_is_no_formula_in_csv(name):
    row = (
        shape("holdout")
        .rows[0]
        .model_copy(update={"strategy": name, "segment": name, "change_pct": -1.5})
    )
    (line,) = csv.DictReader(io.StringIO(to_csv([row])))
    assert (line["strategy"], line["segment"], line["change_pct"]) == (
        "'" + name,
        "'" + name,
        "-1.5",
    )


def test_other_names_pass_through_csv_unchanged():
    lines = csv.DictReader(io.StringIO(to_csv(shape("awkward").rows)))
    assert {line["strategy"].removeprefix("'") for line in lines} == set(AWKWARD)
