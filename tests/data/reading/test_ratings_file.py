import gc
import threading

import pytest

HEADER = "user,item,rating\n"


def column(name, values):
    return f"user,item,{name}\n" + "".join(f'u,{i},"{v}"\n' for i, v in enumerate(values))


def test_ids_are_text_as_written(read):
    ids = ["01", "1", "1.0", "1e3", "NA", "null", "x^y", "ü"]
    got = read("user,item\n" + "".join(f"{u},a\n" for u in ids))
    assert [row[0] for row in got.rows] == ids
    assert any("end in '.0'" in note for note in got.reading.notes)


@pytest.mark.parametrize("word", ["null", "None", "NaN", "NA", "undefined", "<NA>", "-", "guest"])
@pytest.mark.parametrize("ids", [["1", "22"], ["u-7", "9f3a"], ["a@b.org", "c@d.org"]])
def test_a_word_for_nothing_is_no_id_among_codes(refused, word, ids):
    assert refused("user,item\n" + "".join(f"{u},a\n" for u in [*ids, word])).line == 4


@pytest.mark.parametrize(
    "text",
    ["user,item,note\nu,a,\n,,seen\n", '{"user": 1, "item": 2}\n' * 200 + '{"uid": 1, "iid": 2}'],
    ids=["text", "JSON"],
)
def test_a_row_with_nothing_in_the_columns_used_is_not_blank(refused, text):
    assert "user id is missing" in refused(text).message


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",b,3", "user id is missing"),
        ("\\N,b,3", "id is missing"),
        ("NULL,b,3", "id is missing"),
        ("u,(not set),3", "id is missing"),
        ("u\0,b,3", "control code"),
        ("u,9.78044E+12,3", "rounded as a number"),
        ("u,b,", "rating is missing"),
        ("u,b,NaN", "not a number"),
        ("u,b,1e999", "not a number"),
        ("user,item,rating", "header is repeated"),
    ],
)
def test_bad_row_is_refused_or_skipped_on_request(read, refused, row, cause):
    text = f"{HEADER}u,a,1\n{row}\nu,c,5\n"
    refusal = refused(text)
    assert (refusal.line, cause in refusal.message) == (3, True)
    got = read(text, skip_bad_rows="true")
    assert got.rows == [("u", "a", 1), ("u", "c", 5)]
    assert (got.reading.ratings_file.skipped, got.reading.ratings_file.skipped_lines) == (1, [3])


def test_broken_first_row_is_no_title(refused):
    assert refused("u1,i1\nu1,i2,3\nu2,i2,4\n").line == 1


def test_repeated_pair_keeps_its_latest_rating(read):
    got = read("user,item,rating,time\nu1,i1,2,1700000000900\nu1,i1,5,1700000000100\n")
    assert (got.rows, got.reading.repeats) == ([("u1", "i1", 2, 1700000000)], 1)


def test_repeated_pair_without_times_keeps_its_highest(read):
    assert read(f"{HEADER}u,i,2\nu,i,5\nu,i,3\n").rows == [("u", "i", 5)]


def test_repeated_counts_add_up_and_keep_the_first_date(read):
    got = read("user,item,plays,time\nu,i,2,300\nu,i,5,100\nu,j,0,50\n")
    assert got.rows == [("u", "i", 7, 100)]
    assert (got.reading.repeats, got.reading.not_rated) == (1, 1)


def test_without_ratings_each_row_counts_one(read):
    got = read("user,item\nu,i\nu,i\nu,j\n")
    assert (got.rows, got.dataset.feedback) == ([("u", "i", 2), ("u", "j", 1)], "implicit")


@pytest.mark.parametrize(
    ("name", "values", "feedback", "scale"),
    [
        ("rating", [0, *range(1, 11)] + [*range(1, 11)] * 20, "explicit", (0, 10)),
        ("rating", [-2, -1, 0, 0, 0, 1, 2], "explicit", (-2, 2)),
        ("rating", [-5, 0, 0, 0, 0, 3, 5], "explicit", (-5, 5)),
        ("rating", [0, 1, 2, 3, 4], "explicit", (0, 4)),
        ("score", range(101), "explicit", (0, 100)),
        ("rating", [-9.5, 0.25, 10], "explicit", (-9.5, 10)),
        ("rating", ["true", "false"], "explicit", (0, 1)),
        ("score", [20, 65, 100], "explicit", (20, 100)),
        ("rating", [1, 1], "implicit", (1, 1)),
        ("clicks", [3, 4, 5], "implicit", (3, 5)),
        ("weight", [3, 40, 9000], "implicit", (3, 9000)),
    ],
)
def test_feedback_and_scale(read, name, values, feedback, scale):
    dataset = read(column(name, values)).dataset
    assert (dataset.feedback, dataset.scale) == (feedback, scale)


@pytest.mark.parametrize(
    ("name", "values", "option"),
    [
        ("rating", [1, 2, 3, 5000], "feedback"),
        ("weight", [1, 1, 1, 2, 4], "feedback"),
        ("rating", [1, 4, 5, 99], "not_rated"),
        ("rating", [0, 0, 0, 0, 5, 8, 10], "not_rated"),
        ("rating", [0] + [1, 2, 3, 4, 5] * 6, "not_rated"),
        ("score", [0] * 3 + [*range(1, 11)] * 6, "not_rated"),
        ("rating", [0] * 5 + [1, 2, 3, 4] * 2, "not_rated"),
        ("score", [0] * 9 + [*range(50, 101)], "not_rated"),
        ("rating", [-1, 1, 7, 10], "not_rated"),
        ("plays", [5, "1,234"], "thousands"),
        ("plays", [5, "1.234"], "thousands"),
    ],
)
def test_doubtful_values_are_not_guessed(refused, name, values, option):
    assert option in refused(column(name, values)).message


@pytest.mark.parametrize(("mark", "cell"), [("0", "0.0"), ("NA", "NA"), ("empty", "")])
def test_not_rated_rows_are_left_out_and_counted(read, mark, cell):
    got = read(column("rating", [1, cell, 5]), not_rated=mark)
    assert (got.dataset.scale, len(got.rows), got.reading.not_rated) == ((1, 5), 2, 1)


def test_a_second_mark_is_found_beside_the_first(read, refused):
    text = column("rating", [1, "", 0, 5])
    assert "not_rated to empty,0" in refused(text, not_rated="empty").message
    assert read(text, not_rated="empty,0").reading.not_rated == 2


def test_scale_option_is_kept_and_enforced(read, refused):
    assert read(column("rating", [3, 4]), scale="1,5").dataset.scale == (1, 5)
    assert refused(column("rating", [3, 6]), scale="1,5").line == 3


def test_record_says_what_is_in_the_data(read):
    reading = read("user,item,rating,time\na,x,1,86400\na,y,5,0\na,z,5,9\nb,x,5,7\n").reading
    assert [(b.low, b.high, b.count) for b in reading.histogram] == [(1, 1, 1), (5, 5, 3)]
    assert [str(moment.date()) for moment in reading.time_span] == ["1970-01-01", "1970-01-02"]
    assert reading.profile_sizes.model_dump() == {"min": 1, "median": 2, "mean": 2, "max": 3}
    first = {"user": "a", "item": "x", "rating": "1", "timestamp": "1970-01-02T00:00:00Z"}
    assert reading.ratings_file.first_rows[0] == first


def test_histogram_of_many_values_has_few_bins(read):
    histogram = read(column("plays", range(1, 500))).reading.histogram
    assert len(histogram) <= 10
    assert sum(b.count for b in histogram) == 499


def test_a_refusal_leaves_no_thread_to_wait_for(refused, monkeypatch):
    """The garbage collector may run while a new thread holds the lock that a join needs."""
    before, joined = set(threading.enumerate()), []
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "join", lambda thread: joined.append(thread))
        refusal = refused("user,item,rating\na,x,1\nb,x,2\nc,x,?\n")
        started = set(threading.enumerate()) - before
        del refusal
        gc.collect()
    assert not joined
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("user,item\na,x\n", {"scale": "1,5"}, "no column holds ratings"),
        (HEADER + "a,x,1\n", {"scale": "1,5", "feedback": "implicit"}, "counts have no scale"),
        (HEADER + "a,x,0\n", {}, "every rating is 0"),
        (HEADER + "a,x,0\n", {"feedback": "implicit"}, "every count is 0"),
        (HEADER + "a,x,0\n", {"not_rated": "0"}, "no rating is left"),
        (HEADER + "a,x,-3\nb,x,8\nc,x,99\n", {}, "set not_rated to 99"),
        (HEADER + "a,x,1\n", {"user_column": 1, "item_column": 1}, "the same column"),
        ("a,x,2024-01-31,2024-02-01\n", {}, "set time_column"),
        ('user,item,note\na,x,n\nb,y,"one\ntwo",z\n', {"skip_bad_rows": True}, "unclear where"),
    ],
)
def test_a_file_that_gives_no_ratings_says_why(refused, text, options, said):
    assert said in refused(text, **options).message
