import random
import re

import pytest

RANDOM = random.Random(0)
TYPES = ["view"] * 6 + ["Purchase"] * 2 + ["dislike"]
LOG = [
    (
        f"u{RANDOM.randrange(20)}",
        f"i{RANDOM.randrange(15)}",
        RANDOM.choice(TYPES),
        1_700_000_000 + n,
    )
    for n in range(400)
]
OPTION = "view=1,purchase=5,dislike=drop"


def lines(header, rows):
    return header + "".join(",".join(map(str, row)) + "\n" for row in rows)


def typed(name, *types):
    return lines(f"user,item,{name}\n", ((n % 4, n, kind) for n, kind in enumerate(types * 5)))


def advice(refusal):
    return re.search("events=(.*)", refusal.message)[1]


@pytest.mark.parametrize("header", ["user,item,event_type,time\n", "user,item,was,time\n", ""])
def test_a_log_is_the_dataset_that_weighing_it_beforehand_gives(read, header):
    weight = {"view": 1, "Purchase": 5}
    kept = [(user, item, weight[kind], time) for user, item, kind, time in LOG if kind in weight]
    got = read(lines(header, LOG), events=OPTION)
    assert got.dataset.hash == read(lines("user,item,count,time\n", kept)).dataset.hash
    assert got.reading.dropped == got.reading.events["dislike"] == len(LOG) - len(kept)


def test_a_weight_multiplies_a_count(read):
    text = "user,item,action,quantity\nu,a,purchase,3\nu,a,view,1\nu,b,dislike,\n"
    assert read(text, events=OPTION).rows == [("u", "a", 16)]


@pytest.mark.parametrize(
    "negative",
    ["dislike", "thumbsDown", "remove_from_cart", "NOT_INTERESTED", "Skip", "refund", "swipe-left"],
)
@pytest.mark.parametrize("options", [{}, {"rating_column": "none"}, {"feedback": "implicit"}])
def test_a_negative_type_is_refused_with_counts_and_a_ready_option(
    read, refused, negative, options
):
    text = typed("event", "view", "view", negative)
    refusal = refused(text, **options)
    assert (refusal.field, f"'view' (10), '{negative.lower()}' (5)" in refusal.message) == (
        "events",
        True,
    )
    assert read(text, events=advice(refusal), **options).reading.ratings == 10


def test_one_negative_type_far_into_a_file_is_found(refused):
    assert refused(typed("type", *["view"] * 100) + "u,i,dislike\n").field == "events"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (typed("event", "view", "download", "scroll_down", "notify"), {}),
        (typed("type", "movie", "blockbuster"), {}),
        (typed("genre", "No Wave", "Jazz", "Pop"), {}),
        (typed("event", "view", "dislike"), {"event_column": "none"}),
    ],
)
def test_other_types_count_1_each(read, text, options):
    assert read(text, **options).dataset.scale == (1, 1)


def test_ratings_carry_their_own_sign(read):
    assert len(read("user,item,rating,type\nu,a,1,dislike\nu,b,5,like\n").rows) == 2


@pytest.mark.parametrize(
    ("name", "ratings"),
    [
        ("rating", {"Like": 1, "Dislike": 0}),
        ("reaction", {"👍": 1, "👎": 0}),
        ("vote", {"up": 1, "down": 0}),
        ("sentiment", {"positive": 1, "neutral": 0.5, "negative": 0}),
        ("stars", {"★★★★☆": 4, "★☆☆☆☆": 1}),
        ("rating", {"4.5 out of 5 stars": 4.5, "1.0 out of 5 stars": 1}),
    ],
)
def test_the_advice_makes_ratings_of_words(read, refused, name, ratings):
    text = typed(name, *ratings)
    got = read(text, events=advice(refused(text)))
    assert got.dataset.feedback == "explicit"
    assert {row[1]: row[2] for row in got.rows}.items() >= {
        (str(n), rating) for n, rating in enumerate(ratings.values())
    }


def test_any_words_or_codes_can_be_given_numbers(read):
    got = read(typed("note", "gut", "mies"), events={"gut": 5, "mies": 1}, feedback="explicit")
    assert (got.dataset.feedback, got.dataset.scale) == ("explicit", (1, 5))
    assert read(typed("behavior_type", 1, 4), events="1=1,4=10").dataset.scale == (1, 10)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"events": "view=1,purchse=5,dislike=drop"}, "does not name 'purchase'"),
        ({"events": "view=1,purchase=5,dislike=-1", "feedback": "implicit"}, "negative count"),
        ({"events": OPTION, "event_column": "none"}, "event_column"),
        ({"events": OPTION, "likes_from": 1000}, "lower likes_from"),
    ],
)
def test_options_that_do_not_fit_the_log(refused, options, said):
    assert said in refused(lines("user,item,event,time\n", LOG), **options).message


def test_likes_are_the_latest_ratings_from_a_threshold(read):
    got = read("user,item,rating,time\na,x,5,1\na,x,2,2\nb,y,4,3\nb,z,0,4\n", likes_from=4)
    assert got.dataset.hash == read("user,item,time\nb,y,3\n").dataset.hash
    assert (got.reading.repeats, got.reading.dropped) == (1, 2)
