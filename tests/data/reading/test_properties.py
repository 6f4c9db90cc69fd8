import gzip
import io
import json
from contextlib import suppress

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.data.reading import Reading
from elicitlab.errors import Refusal

FRAME = pl.DataFrame(
    {
        "user": ["a", "a", "b"],
        "item": ["1", "2", "1"],
        "rating": [1.0, 3.5, 5.0],
        "date": ["2024-01-31 10:00", "31/01/2024", "1700000000"],
        "genres": ["x|y", "é", 'p,"q"'],
    }
)
FRAME.write_parquet(PARQUET := io.BytesIO(), compression="uncompressed")
FRAME.write_excel(XLSX := io.BytesIO())
CSV = FRAME.write_csv().encode()
SOUND = [
    CSV,
    CSV.decode().encode("utf-16"),
    FRAME.write_csv(include_header=False).replace(",", "::").encode(),
    FRAME.write_ndjson().encode(),
    FRAME.write_json().encode(),
    gzip.compress(CSV, mtime=0),
]
MARKS = st.sampled_from([b'"', b",", b"\n", b"\r", b"\0", b"[", b"{", b"\\ud800", b"-", b"e99"])


@st.composite
def damaged(draw, sound):
    content = bytearray(draw(st.sampled_from(sound)))
    for _ in range(draw(st.integers(1, 3))):
        at, patch = draw(st.integers(0, len(content))), draw(MARKS | st.binary(max_size=4))
        content[at : at + draw(st.sampled_from([0, len(patch), 9]))] = patch
    return bytes(content)


def refused_or_storable(read, *files, **options):
    with suppress(Refusal):
        got = read(*files, **options)
        stored = json.dumps(got.reading.model_dump(mode="json"), allow_nan=False)
        assert "\\u0000" not in stored
        assert Reading.model_validate_json(stored).ratings == len(got.rows) > 0


@settings(max_examples=120)
@given(st.binary() | damaged(SOUND), st.sampled_from(["ratings", "items", "users"]), st.booleans())
def test_any_bytes_give_a_refusal_or_a_storable_record(read, content, kind, skip):
    refused_or_storable(read, **{"ratings": CSV, kind: content}, skip_bad_rows=skip)


@settings(max_examples=6)
@given(damaged([PARQUET.getvalue(), XLSX.getvalue()]))
def test_damaged_binary_files_do_too(read, content):
    refused_or_storable(read, content)


EVENT = st.tuples(*[st.integers(0, 2)] * 2, st.sampled_from([0.1, 0.7, 4.3]), st.integers(1, 3))


@given(st.lists(EVENT, min_size=1), st.sampled_from([{"feedback": "implicit"}, {"scale": "0,5"}]))
def test_row_order_changes_nothing(read, events, options):
    first, second = (
        read(
            "user,item,rating,time\n" + "".join(f"{u},{i},{r},{t}\n" for u, i, r, t in order),
            **options,
        )
        for order in (events, sorted(events, reverse=True))
    )
    assert first.dataset.hash == second.dataset.hash
    assert len(first.rows) == len({event[:2] for event in events})
