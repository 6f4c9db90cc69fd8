"""Every row of a file is accounted for, whatever its quotes."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.errors import Refusal

TEXT = st.lists(
    st.sampled_from(["so", " 12", '"', "\n", ", ", ",", ";", "\t", "\\"]), max_size=5
).map("".join)
STRAY = st.sampled_from(['"lost tapes', 'mix 12"', '"Help" me', '"', 'a "b" c', "plain", ""])
ROW = st.tuples(
    st.integers(1, 4), st.integers(1, 9), st.sampled_from([1, 2, 3, 4, 5, 5, "NA", "x"])
)


def doubled(text):
    return '"' + text.replace('"', '""') + '"'


def escaped(text):
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def written(rows, delimiter, at):
    """With each row's title in the column `at`."""
    rows = [(("user", "item", "rating"), "title"), *rows]
    lines = ([*map(str, cells[:at]), title, *map(str, cells[at:])] for cells, title in rows)
    return "".join(delimiter.join(line) + "\n" for line in lines)


def rows_quoted(quote):
    return st.lists(st.tuples(ROW, STRAY | TEXT.map(quote)), min_size=4, max_size=30)


@settings(max_examples=150)
@given(
    rows_quoted(doubled) | rows_quoted(escaped),
    st.sampled_from(",;\t|"),
    st.sampled_from([0, 2, 3]),
    st.sampled_from([80, 2**20]),
)
def test_rows_add_up_to_those_written_or_the_file_is_refused(read, rows, delimiter, at, block):
    options = {"not_rated": "NA", "scale": "1,5", "skip_bad_rows": True}
    with suppress(Refusal):
        got = read(written(rows, delimiter, at), limits={"line_length": block}, **options)
        reading, file = got.reading, got.reading.ratings_file
        assert reading.ratings + reading.repeats + reading.not_rated + file.skipped == len(rows)
        assert set(got.rows) <= {(str(u), str(i), rating) for (u, i, rating), _ in rows}


@settings(max_examples=60)
@given(
    st.lists(TEXT, min_size=2, max_size=20),
    st.sampled_from([(doubled, 80), (doubled, 2**20), (escaped, 2**20)]),
    st.sampled_from(",;\t|"),
    st.sampled_from([0, 2, 3]),
)
def test_a_file_that_is_quoted_well_is_never_refused(read, titles, way, delimiter, at):
    quote, block = way
    rows = [((7, n, n % 5 + 1), quote(title)) for n, title in enumerate(titles)]
    got = read(written(rows, delimiter, at), limits={"line_length": block})
    assert sorted(got.rows) == sorted((str(u), str(i), rating) for (u, i, rating), _ in rows)


def titled(delimiter, titles):
    return written([((n % 3, n, n % 5 + 1), titles.get(n, "a b")) for n in range(30)], delimiter, 3)


@pytest.mark.parametrize("closed", [8, 29, None])
def test_stray_quotes_are_text_between_tabs_and_bad_rows_between_commas(read, refused, closed):
    titles = {7: '"lost tapes', closed: 'mix 12"'}
    assert len(read(titled("\t", titles)).rows) == len(read(titled("|", titles)).rows) == 30
    assert "line 9: a quote is not closed" in refused(titled(",", titles)).message
    assert len(read(titled(",", titles), skip_bad_rows=True).rows) == 29


@pytest.mark.parametrize(
    "review", ["Good\nIn 2019, 3 of us, all 20, went", "Tags:\nwar,crime,noir,old"]
)
def test_a_review_with_as_many_commas_as_a_row_is_one_cell(read, review):
    assert len(read(titled(",", {7: doubled(review)})).rows) == 30


def test_either_way_of_escaping_gives_the_title(read):
    for quote in doubled, escaped:
        items = "item,title\n1," + quote('A 12", "B"') + "\n"
        assert read("user,item\nu,1\n", items).items["1"][0] == 'A 12", "B"'
