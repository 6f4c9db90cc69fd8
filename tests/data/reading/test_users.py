import polars as pl
import pytest

from tests.data.reading.test_formats import parquet, workbook, zipped

RATINGS = "user,item\n1,a\n2,a\n3,a\n"
ROWS = [("1", "F", 24, "10", "02139"), ("2", "M", 53, "7", "T8H1N"), ("9", "M", 30, "7", "55117")]
NAMES = ["user", "sex", "age", "occupation", "postcode"]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
CSV, BARE = FRAME.write_csv(), FRAME.write_csv(include_header=False)
FORMS = {
    "header": CSV,
    "id last, under a title": "Our users\nMade on,2024-01-31\n" + FRAME[:, ::-1].write_csv(),
    "users.dat": BARE.replace(",", "::"),
    "u.user": FRAME[:, [0, 2, 1, 3, 4]].write_csv(separator="|", include_header=False),
    "RecBole": FRAME.rename(lambda name: f"{name}:token").write_csv(separator="\t"),
    "saved index": FRAME.with_row_index("").write_csv(),
    "repeated rows": CSV + BARE,
    "JSON Lines": FRAME.with_columns(address=pl.struct("postcode")).write_ndjson(),
    "Parquet": parquet(FRAME),
    "xlsx": workbook(users=[NAMES, *ROWS]),
    "archive": zipped({"ml/ratings.csv": RATINGS, "ml/users.csv": CSV}),
}


def attribute(name, cells):
    return f"user,{name}\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells, 1))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_users(read, form):
    dataset = read(RATINGS, users=FORMS[form]).dataset
    assert dataset.users[NAMES].rows() == [*ROWS[:2], ("3", None, None, None, None)]
    assert dataset.users.schema == dict.fromkeys(dataset.users.columns, pl.String) | {
        "age": pl.Float64
    }
    assert dataset.hash == read(RATINGS, users=CSV).dataset.hash != read(RATINGS).dataset.hash


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("age", ["31", "unknown", ""], [31, None, None]),
        ("height", ["1,5", "2", "NA"], [1.5, 2, None]),
        ("spend", ["2,200.5", "1,234", "950"], [2200.5, 1234, 950]),
        ("spend", ["2.200,5", "1.234.567", "9,5"], [2200.5, 1234567, 9.5]),
        ("spend", ["2\xa0200", "950", "-"], [2200, 950, None]),
        ("country", ["Co\u0302te\0", "C\xf4te", "a\nb"], ["C\xf4te", "C\xf4te", "a b"]),
        ("city", ["New York", "newyork", "NEW  YORK"], ["NEW YORK"] * 3),
        ("plan", ["pro", "PRO", "pro "], ["pro"] * 3),
        ("latitude", ["52.123", "48.100", "9.000"], [52.123, 48.1, 9]),
        ("region", ["NA", "none", "NULL"], ["NA", "none", None]),
        ("age", ["18-24", "25-34", "65+"], ["18-24", "25-34", "65+"]),
        ("storeId", ["7", "12", "7"], ["7", "12", "7"]),
        ("ZIP", ["55117", "70072", "\\N"], ["55117", "70072", None]),
        ("area", ["01", "12", "30"], ["01", "12", "30"]),
        ("paid", ["0", "1", "1"], ["0", "1", "1"]),
        ("paid", ["0", "12", "30"], [0, 12, 30]),
    ],
)
def test_categories_are_text_and_quantities_are_numbers(read, name, cells, expected):
    assert read(RATINGS, users=attribute(name, cells)).dataset.users[name].to_list() == expected


def test_two_spellings_of_a_category_are_no_conflict(read):
    users = read(RATINGS, users="user,land\n1,DE\n1,de\n2,DE\n").dataset.users
    assert users["land"].to_list() == ["DE", "DE", None]


def test_options_give_the_id_and_the_codes(read):
    got = read(RATINGS, users="plan,who\n7,1\n", user_id_column="who", category_columns="plan")
    assert got.dataset.users.row(0) == ("1", "7")


def test_names_are_unique_and_plain(read):
    got = read(RATINGS, users="user_id,user,a,a,,^b$\n1,v,w,x,y,z\n")
    assert got.dataset.users.columns == ["user", "column 2", "a", "column 4", "column 5", "b$"]


def test_the_record_lists_attributes_and_shows_no_person(read):
    reading = read(RATINGS, users=CSV).reading
    age = {"name": "age", "kind": "quantity", "distinct": 2, "missing": 1}
    assert reading.attributes[1].model_dump() == age
    assert "T8H1N" not in reading.model_dump_json()


@pytest.mark.parametrize(
    ("users", "said"),
    [
        (CSV + "1,M,24,10,02139\n", "line 2: user '1' has another row"),
        (attribute("age", [*range(20, 60), "forty"]), "line 42: 'age' is 'forty'"),
        (attribute("income", ["950", "52,000"]), "'income' is '52,000'"),
        (attribute("income", ["950", "52.000"]), "'income' is '52.000'"),
        ("user,country\nu1,DE\n", "'u1' where they have '1'"),
        ("user,country\n1,\n", "no attribute"),
    ],
)
def test_a_refusal_names_the_users_file_and_the_cause(refused, users, said):
    message = refused(RATINGS, users=users).message
    assert message.startswith("users file: ") and said in message
