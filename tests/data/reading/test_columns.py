import pytest

BODY = "u1,i1,4,1700000000\nu2,i1,2,1700000001\n"
ROWS = [("u1", "i1", 4, 1700000000), ("u2", "i1", 2, 1700000001)]


@pytest.mark.parametrize(
    "header",
    [
        "user_id:token,item_id:token,rating:float,timestamp:float",
        "reviewerID,asin,overall,unixReviewTime",
        "User-ID,ISBN,Book-Rating,Date",
        "CUSTOMER ID,Product Id,Stars,created_at",
        "kunde,artikel,note,zeit",
    ],
)
def test_usual_names_or_else_position(read, header):
    assert read(f"{header}\n{BODY}").rows == ROWS


def test_names_win_over_position(read):
    text = "rating,title,movie,movieId,user\n4,T,M,i1,u1\n2,T,M,i1,u2\n"
    assert read(text).rows == [row[:3] for row in ROWS]


def test_options_name_or_number_columns(read):
    got = read(
        "a,b,c,d,e\nx,i1,4,u1,y\nx,i1,2,u2,y", user_column="D", item_column=2, rating_column="c"
    )
    assert got.rows == [row[:3] for row in ROWS]
    assert got.reading.ratings_file.columns == {"user": "d", "item": "b", "rating": "c"}


def test_none_ignores_a_column(read):
    got = read(BODY, rating_column="none", time_column="none")
    assert got.rows == [("u1", "i1", 1), ("u2", "i1", 1)]


def test_times_in_the_ratings_place_are_times(read):
    assert read("u,i,1700000000\n").rows == [("u", "i", 1, 1700000000)]
    assert read("u1,i1,1700000000,4\nu2,i1,1700000001,2\n").rows == ROWS


def test_header_option_settles_a_first_row_of_plain_words(read):
    assert len(read("who,what\nann,tea\n").rows) == 2
    assert read("who,what\nann,tea\n", header="true").rows == [("ann", "tea", 1)]


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("user,movieId,bookId\n1,2,3\n", "item_column"),
        ("user,item,rating,stars\n1,2,3,4\n", "rating_column"),
        ("user,item,bewertung\n1,2,3\n", "rating_column"),
        ("user,item,verdict\n1,2,like\n1,3,dislike\n", "events"),
        ("0,1,2\n7,8,5\n", "header"),
        ("movieId,title\n1,One\n", "user_column"),
        ("7,1,2,4\n9,1,3,5\n", "rating_column"),
        ("a,b,c,d,e\n1,2,3,4,5\n", "user_column"),
        ("".join(f"{n},{n % 3},{n % 7},1700000000\n" for n in range(30)), "user_column"),
    ],
    ids=lambda value: value.split("\n")[0],
)
def test_two_plausible_readings_name_the_option(refused, text, option):
    refusal = refused(text)
    assert refusal.field == option
    assert option in refusal.message


def test_misspelt_column_gets_the_nearest(refused):
    assert "did you mean 'user'" in refused("user,item\n1,2", user_column="usre").message


def test_ratings_above_a_header_are_not_taken_for_titles(refused):
    assert refused("1,2,3\n1,3,4\nuser,item,rating\n5,6,1\n").line == 3
