import io

import polars as pl
import pytest

RATINGS = "user,item\nu,1\nu,2\n"
ITEMS = {"1": ("Café", ["Crime", "War"]), "2": ("Two", [])}
LISTS = pl.DataFrame({"id": [1, 2], "name": ["Café", "Two"], "tags": [["War", "Crime"], []]})
LISTS.write_parquet(PARQUET := io.BytesIO())
FORMS = {
    "pipes": "movieId,title,genres\n1,Café,War|Crime\n2,Two,(no genres listed)\n3,Unrated,X\n",
    "double colons": "1::Café::War|Crime\n2::Two::\n".encode("latin-1"),
    "commas": 'item,title,genres\n1,Café,"War, Crime"\n2,Two,\n',
    "printed lists": "item,title,genres\n1,Café,\"['War', 'Crime']\"\n2,Two,[]\n",
    "RecBole": "item_id:token\ttitle:token_seq\tclass:token_seq\n1\tCafé\tWar Crime\n2\tTwo\t",
    "0/1 columns": "item,title,year,Crime,War\n1,Café,1999,1,1\n2,Two,2001,0,0\n",
    "one a row": "item,title,genre\n1,Café,War\n2,Two,\n1,Café,Crime\n1,Café,War\n",
    "JSON Lines": LISTS.write_ndjson(),
    "Parquet": PARQUET.getvalue(),
    "loose spelling": "item,title,genres\n1, Cafe\u0301\0,War|Crime|war|War\n2,Two,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_items(read, form):
    assert read(RATINGS, FORMS[form]).items == ITEMS


def test_unnamed_flags_are_called_by_their_column(read):
    got = read(
        RATINGS, '1|"One" of us|01-Jan-1995||http://x|0|1\n2|Two|01-Jan-1996||http://y|1|1\n'
    )
    assert got.items == {"1": ('"One" of us', ["column 7"]), "2": ("Two", ["column 6", "column 7"])}
    assert any("set feature_names" in note for note in got.reading.notes)


def test_flags_take_the_names_that_are_given(read, refused):
    items = "1|One|0|1\n2|Two|1|1\n"
    got = read(RATINGS, items, feature_names="War, Children's,")
    assert got.items == {"1": ("One", ["Children's"]), "2": ("Two", ["Children's", "War"])}
    assert not any("feature_names" in note for note in got.reading.notes)
    for file in items, "item,genres\n1,War\n":
        assert refused(RATINGS, file, feature_names="War").field == "feature_names"


def test_two_unnamed_columns_are_titles_or_features(read):
    assert read(RATINGS, "1,One\n2,Two\n").items["1"] == ("One", [])
    assert read(RATINGS, "1,War\n1,Crime\n2,War\n").items["1"] == (None, ["Crime", "War"])


def test_options_choose_columns_and_separator(read):
    text = "a,b,c,d\nx/y,1,0,1\nz,2,1,1\n"
    got = read(RATINGS, text, item_id_column="b", features_column="a", feature_separator="/")
    assert got.items["1"] == (None, ["x", "y"])
    assert read(RATINGS, text, item_id_column="b", features_column="3-4").items["1"][1] == ["d"]


@pytest.mark.parametrize("name", ["book_id", "item"])
def test_of_two_id_columns_the_ratings_name_or_their_ids_choose(read, name):
    items = "isbn,book_id,title\n55X,1,One\n56X,2,Two\n"
    assert read(f"user,{name}\nu,1\n", items).items["1"][0] == "One"


def test_the_ratings_name_for_the_item_beats_a_usual_one(read):
    assert read("user,song\nu,1\n", "id,song,title\n1,2,A\n2,1,B\n").items["1"][0] == "B"


def test_two_plausible_separators_are_refused(refused):
    assert refused(RATINGS, 'item,tags\n1,"a, b;c"\n').field == "feature_separator"


def test_share_matched_is_reported(read):
    reading = read(RATINGS, "item,genres\n1,War\n2.0,War\n").reading
    assert (reading.share_matched, reading.share_with_features, reading.features) == (0.5, 0.5, 1)


def test_no_matching_id_is_refused_with_an_example_of_each(refused):
    assert "'1.0' where they have '1'" in refused(RATINGS, "item,genres\n1.0,War\n").message


def test_bad_row_names_the_item_file(refused):
    refusal = refused(RATINGS, "item,title,genres\n1,One,War\n2,Two, The,War\n")
    assert (refusal.field, refusal.line) == ("items", 3)
