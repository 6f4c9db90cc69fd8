"""Columns taken by position, and files that are not one row per rating."""

import json
import random

import pytest

RANDOM = random.Random(0)
LOG = [
    {
        "user": user,
        "item": item,
        "stars": RANDOM.randint(1, 5),
        "ten": RANDOM.randint(1, 10),
        "plays": int(RANDOM.paretovariate(0.5)) % 5000 + 1,
        "time": 1_700_000_000 + RANDOM.randrange(10**7),
        "day": f"2024{RANDOM.randint(1, 12):02}{RANDOM.randint(1, 28):02}",
        "date": f"2024-{RANDOM.randint(1, 12):02}-{RANDOM.randint(1, 28):02}",
        "lat": round(RANDOM.uniform(30, 50), 5),
        "lon": round(RANDOM.uniform(-99, -70), 5),
        "price": RANDOM.randint(101, 900),
        "title": f"The {'abcdefghijklmnopqrstuvwxyz'[item % 26]} of {'xyz'[item % 3]}",
    }
    for user in range(1, 31)
    for item in RANDOM.sample(range(1, 61), RANDOM.randint(3, 8))
]
PROFILES = {
    user: {r["item"]: r["stars"] for r in LOG if r["user"] == user} for user in range(1, 31)
}


def rows(pattern, log=LOG):
    return "".join(pattern.format(**row) + "\n" for row in log)


def per_user(pattern, separator, member="{0}"):
    lists = {
        u: separator.join(member.format(*pair) for pair in p.items()) for u, p in PROFILES.items()
    }
    return "".join(pattern.format(*pair) + "\n" for pair in lists.items())


def matrix(gap, width=60, ids="u{},", header=""):
    cells = {u: (str(p.get(i, gap)) for i in range(1, width + 1)) for u, p in PROFILES.items()}
    return header + "".join(ids.format(user) + ",".join(row) + "\n" for user, row in cells.items())


def blocks(label, pattern):
    parts = {item: [row for row in LOG if row["item"] == item] for item in range(1, 61)}
    return "".join(label.format(item) + "\n" + rows(pattern, part) for item, part in parts.items())


@pytest.mark.parametrize(
    "pattern",
    [
        "{user},{item}",
        "{user} {item} {stars}",
        "{user},{item},{ten},{date}",
        "{user},{item},{stars}0,{day}",
        "{user}\t{item}\t{plays}",
        "{user},{item},{time}000",
        "{user},{item},{title},{stars},{time}",
        "{user},{item},{stars},{price},{time}",
        "{user},{item},view,{time}",
        "u{user},i{item},{stars}.25",
        "10000000{user:02},11000000{item:02},{stars},{time}",
        "a{user}@example.com,Film {item},{stars}",
        "100{user}.7123,shop|{item},{stars}",
    ],
)
def test_ordinary_files_without_a_header_are_read(read, pattern):
    reading = read(rows(pattern)).reading
    assert (reading.ratings, reading.users) == (len(LOG), 30)


def test_a_log_with_one_row_a_user_and_a_list_in_it_is_read(read):
    log = [
        row | {"user": f"u{n}", "tags": "|".join("abcde"[: row["stars"]])}
        for n, row in enumerate(LOG)
    ]
    assert read(rows("{user},{item},{stars},{time},{tags}", log)).reading.users == len(LOG)


@pytest.mark.parametrize(
    ("pattern", "option"),
    [
        ("{user},{date},{item}", "item_column"),
        ("{user},{time},{item}", "item_column"),
        ("{user},{day},{item}", "item_column"),
        ("{date},{user},{item}", "user_column"),
        ("{time}123,{user},{item},{stars}", "user_column"),
        ("{user},{lat},{lon},{item}", "item_column"),
        ("{user},{stars}.5,{item}", "item_column"),
        ("{user},{stars},{date}", "item_column"),
        ("{user},{stars},{item}", "rating_column"),
        ("{user},{item},{lat},{lon},{time}", "rating_column"),
        ("{user},{item},1.3{item},103.8{user},{time}", "rating_column"),
        ("{user},{item},{lat}", "rating_column"),
        ("{user},{item},{lon}", "rating_column"),
        ("{user},s{ten},{item}", "rating_column"),
        ("{user},{item},{price},{stars}", "rating_column"),
        ("{user},{item},{title}", "rating_column"),
        ("{user},{item},{stars},{price}", "time_column"),
        ("i{item},u{user},{stars}", "user_column"),
        ("{item},user_{user},{stars}", "user_column"),
        ("tt{item},{user},{stars}", "user_column"),
        ("{ten},{time},{stars},{date}", "user_column"),
    ],
)
def test_content_that_contradicts_a_role_names_the_option(refused, pattern, option):
    refusal = refused(rows(pattern), skip_bad_rows=True)
    assert (refusal.field, option in refusal.message) == (option, True)


@pytest.mark.parametrize("pattern", ["x{item},y{user},{stars}", "y{user},x{item},{stars}"])
def test_an_item_or_users_file_settles_the_order(read, pattern):
    expected = read(rows("y{user},x{item},{stars}")).rows
    assert read(rows(pattern), rows("x{item},{title}")).rows == expected
    assert read(rows(pattern), users="user,country\n" + rows("y{user},DE")).rows == expected


def test_an_item_file_settles_the_order_of_plain_numbers_only_if_it_fits_closely(read, refused):
    few = [row for row in LOG if row["item"] <= 8]
    swapped, items = rows("{item},{user},{stars}", few), rows("{item},{title}", few)
    assert read(swapped, items).reading.ratings_file.columns["item"] == "1"
    assert refused(swapped, items + "9,Unrated\n").field == "user_column"


def test_popular_items_numbers_are_no_counts(refused):
    numbers = [*range(10, 200, 20)] * 30 + [*range(1000, 90_000, 1000)]
    text = "".join(f"{n % 30},{n % 40},{number}\n" for n, number in enumerate(numbers))
    assert refused(text).field == "rating_column"


OTHER_LAYOUTS = {
    "matrix": [
        matrix(""),
        matrix(0, ids=""),
        matrix(99, ids="{},"),
        matrix("?", width=4),
        matrix("", header="," + ",".join(map(str, range(60))) + "\n"),
        matrix("NA", width=3, header="user_id,Alien,Brazil,Casablanca\n"),
        matrix(0, header="movie," + ",".join(f"u{n}" for n in range(60)) + "\n"),
        matrix(250).replace(",", "\t"),
        "".join(json.dumps({"user": user} | items) + "\n" for user, items in PROFILES.items()),
    ],
    "list of items": [
        per_user("{} {}", " "),
        per_user("u{},{}", ",", "i{0}"),
        per_user("{}\t{}", " "),
        per_user("{}\t{}", ","),
        per_user("{}: {}", ", "),
        per_user("{} {}", " ", "{0}:{1}"),
        "user_id,item_id\n" + per_user("{},{}", "|"),
        "user_id,items\n" + per_user('{},"[{}]"', ", "),
        "user_id,time,history\n" + per_user("{},2024-01-31,{}", " ", "N{0}"),
        per_user('{{"user": {}, "items": [{}]}}', ","),
        per_user('{{"user": {}, "ratings": {{{}}}}}', ",", '"{0}": {1}'),
        json.dumps({user: list(items) for user, items in PROFILES.items()}),
        "".join(f"{user},{','.join(map(str, range(user, user + 50, 10)))}\n" for user in PROFILES),
    ],
    "blocks": [
        blocks("{}:", "{user},{stars},{date}"),
        blocks("movie {}", "{user},{stars}"),
        blocks("{}", "{user}\t{ten}\t{time}"),
        blocks("{}|7", "{user}\t{ten}0"),
        "user,rating,date\n" + blocks("{}:", "{user},{stars},{date}"),
        "1:\n" + rows("{user}{item},{stars},{date}") * 2,
    ],
}


@pytest.mark.parametrize(
    ("layout", "n"), [(name, n) for name, files in OTHER_LAYOUTS.items() for n in range(len(files))]
)
def test_another_layout_is_named_and_no_option_is_advised(refused, layout, n):
    message = refused(OTHER_LAYOUTS[layout][n], skip_bad_rows=True).message
    assert layout in message and "one row per rating" in message
    assert "_" not in message


@pytest.mark.parametrize("skip", [False, True])
def test_so_many_bad_rows_are_not_to_be_skipped(refused, skip):
    decimal_commas = "user,item,rating\n" + rows("{user},{item},{stars}").replace("3\n", "3,5\n")
    message = refused(decimal_commas.replace("2\n", "2,5\n"), skip_bad_rows=skip).message
    assert "too many to leave out" in message and "skip_bad_rows" not in message


def test_any_number_of_anonymous_rows_may_be_skipped(read):
    text = "user,item\n1,a\n2,b\n" + "NULL,a\n,b\n" * 20
    assert read(text, skip_bad_rows=True).reading.ratings_file.skipped == 40


@pytest.mark.parametrize("nothing", ["", "NULL"])
def test_a_mostly_empty_id_column_names_the_filled_one(refused, nothing):
    text = "user_id,anonymous_id,item_id\n7,a,1\n" + rows(nothing + ",a{user},{item}")
    assert "user_column to one of 'anonymous_id'" in refused(text).message


def test_a_file_that_begins_with_its_anonymous_rows_can_follow_the_advice(read, refused):
    text = "user,item\n" + "NULL,a\n" * 250 + "1,a\n"
    assert "user_column to one of 'user'" in refused(text).message
    assert read(text, user_column="user", skip_bad_rows=True).rows == [("1", "a", 1)]


@pytest.mark.parametrize("nothing", ["(none)", "[deleted]", "NaT", "missing"])
def test_other_words_for_nothing_are_no_user(refused, nothing):
    assert "stands for none" in refused(rows("{user},{item}") + f"{nothing},1\n").message


def test_a_matrix_of_two_items_is_no_table_of_ratings(refused):
    text = "user,Alien,Brazil\n" + "".join(f"{n},{n % 5 + 1},{n % 4 + 1}\n" for n in range(30))
    assert "what look like ratings" in refused(text).message


def test_words_in_the_named_rating_column_name_its_option(refused):
    text = "user,item,rating,score\n" + rows("{user},{item},PG-1{ten},{stars}")
    assert "rating_column" in refused(text, skip_bad_rows=True).message
