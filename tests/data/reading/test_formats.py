import bz2
import gzip
import io
import lzma
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

ROWS = [("007", "a", 3.5, 1700000000), ("007", "b", 5, 1700000100), ("é", "a", 1, 1700000200)]
NAMES = ["userId", "movieId", "rating", "timestamp"]
FRAME = pl.DataFrame(ROWS, NAMES, orient="row")
CSV = FRAME.write_csv()
BARE = FRAME.write_csv(include_header=False)


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(corner=(0, 0), **sheets):
    options = {"default_date_format": "yyyy-mm-dd", "remove_timezone": True}
    with xlsxwriter.Workbook(buffer := io.BytesIO(), options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows, corner[0]):
                sheet.write_row(at, corner[1], row)
    return buffer.getvalue()


DATED = [(*row[:3], datetime.fromtimestamp(row[3], UTC)) for row in ROWS]
FORMS = {
    "comma": CSV,
    "no header": BARE,
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BARE.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": BARE.replace(",", " ").replace(".", ","),
    "tabs": BARE.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "double colons": BARE.replace(",", "::"),
    "aligned by spaces": "".join(f"  {line.replace(',', '   ')} \n" for line in CSV.split()),
    "space after comma": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "titles": f"sep=,\nRatings export\nMade on,2024-01-31\n\n{CSV}",
    "title, no header": f"Ratings\n{BARE}",
    "empty rows": CSV.replace("\n", "\n\n,,,\n  \n"),
    "trailing delimiter": CSV.replace("\n", ",\n"),
    "saved index": FRAME.with_row_index("").write_csv(),
    "review of two lines": FRAME.with_columns(review=pl.lit('a "b",\nc')).write_csv(),
    "unquoted tabs": FRAME.with_columns(review=pl.lit('"Hm')).write_csv(
        separator="\t", quote_style="never"
    ),
    "UTF-8 with BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Latin-1": CSV.encode("latin-1"),
    "JSON Lines": FRAME.write_ndjson(),
    "JSON Lines with lists": FRAME.with_columns(votes=[1, 2]).write_ndjson() + "\n",
    "JSON Lines from Python": FRAME.write_ndjson().replace("}", ',"a":NaN,"b":"\\ud83d"}'),
    "JSON Lines with odd keys": FRAME.with_columns(pl.lit(1).alias('"é\\\t')).write_ndjson(),
    "JSON array": FRAME.write_json(),
    "Parquet": parquet(FRAME),
    "Parquet with empty rows": parquet(pl.concat([FRAME.clear(2), FRAME])),
    "Parquet with dates": parquet(pl.DataFrame(DATED, NAMES, orient="row")),
    "Parquet parts": zipped(
        {"r/0.parquet": parquet(FRAME[:1]), "r/1.parquet": parquet(FRAME[1:]), "r/_SUCCESS": ""}
    ),
    "Parquet partitions": zipped(
        {f"movieId={m}/p": parquet(FRAME.filter(movieId=m).drop("movieId")) for m in "ab"}
    ),
    "xlsx": workbook(corner=(2, 1), notes=[["made by", "us"]], data=[NAMES, *DATED]),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": zipped({"x.csv": CSV, "README": "hello", "__MACOSX/._x.csv": "?"}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(read, form):
    assert read(FORMS[form]).rows == ROWS


def test_movielens_archive_brings_its_item_file(read):
    members = {"ml/ratings.csv": CSV, "ml/tags.csv": CSV, "ml/movies.csv": "movieId,genres\na,X|Y"}
    assert read(zipped(members)).items["a"] == (None, ["X", "Y"])


def test_whole_floats_and_decimals_in_parquet_are_whole_ids(read):
    frame = pl.DataFrame({"user": [1.0, 2.0], "item": [7, 80]}).cast({"item": pl.Decimal(38, 9)})
    assert read(parquet(frame)).rows == [("1", "7", 1), ("2", "80", 1)]


def test_float32_keeps_both_its_times_and_its_decimals(read):
    frame = pl.DataFrame({"user": 1, "item": [1, 2], "rating": [3.7, 1], "time": 1706713472.0})
    assert read(parquet(frame.cast(pl.Float32))).rows[0] == ("1", "1", 3.7, 1706713472)


def test_encoding_option_leaves_a_utf8_item_file_alone(read):
    got = read("user,item\nЮля,ёж\n".encode("cp1251"), "item,title\nёж,Ёж", encoding="cp1251")
    assert (got.rows, got.items) == ([("Юля", "ёж", 1)], {"ёж": ("Ёж", [])})


def test_latin1_far_into_a_file(read):
    text = "user,item\n" + "someone,something\n" * 40_000 + "é,a\n"
    assert read(text.encode("latin-1")).rows[-1] == ("é", "a", 1)


def test_line_numbers_hold_across_blocks_and_quoted_line_ends(refused):
    text = "Title\n\nuser,item,rating,review\n" + '1,2,3,"a\nb"\n\n4,5,1,c\n' * 30 + "1,2,x,\n"
    for line_length in (31, 32, 47, 2**20):
        assert refused(text, limits={"line_length": line_length}).line == 124


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows"),
        ("one\ntwo\n", "one column"),
        ("<!DOCTYPE html><p>Sign in, please", "web page"),
        (gzip.compress(CSV.encode())[:-9], "cut short"),
        (parquet(FRAME)[:-9], "cut short"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "'a.csv', 'b.csv'"),
        (zipped({"a": parquet(FRAME), "b": parquet(FRAME.drop("rating"))}), "different columns"),
        (workbook(a=[NAMES, *ROWS], b=[NAMES, *ROWS]), "'a' and 'b'"),
        (FRAME.write_ndjson() + '{"userId": 1', "line 4: it is not one JSON object"),
        (FRAME.write_ndjson().replace("\n", "", 1), "line 1: it is not one JSON object"),
        (CSV + '"x,a,1,1700000000\n', "line 5: a quote is not closed"),
        (CSV + "x,a,3,5,1700000000\n", "line 5: it has 5 cells, not 4"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unreadable_file_is_refused_with_its_cause(refused, content, cause):
    refusal = refused(content)
    assert cause in refusal.message
    assert refusal.field == "ratings"


@pytest.mark.parametrize(
    ("content", "limit", "value"),
    [
        (CSV, "upload_bytes", 50),
        (FORMS["gzip"], "unpacked_bytes", 50),
        (FORMS["zip"], "unpacked_bytes", 50),
        (CSV, "rows", 2),
        (FORMS["Parquet"], "rows", 2),
        (CSV, "columns", 3),
        (CSV, "line_length", 25),
        (CSV, "id_length", 2),
        (FORMS["JSON array"], "json_array_bytes", 50),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_limit(refused, content, limit, value):
    assert f"limit of {value} " in refused(content, limits={limit: value}).message


def test_one_far_cell_cannot_take_all_memory(refused):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    assert "bytes of memory" in refused(buffer.getvalue()).message


def test_file_that_swells_on_unpacking_is_refused_early(refused):
    assert "times its packed size" in refused(gzip.compress(b"a" * 2**22) * 4000).message
