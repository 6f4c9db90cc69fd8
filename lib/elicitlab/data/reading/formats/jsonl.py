"""JSON Lines, and small JSON arrays. The keys of the first records are the columns."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec
import polars as pl

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats.text import Text
from elicitlab.data.reading.table import (
    BATCH_CELLS,
    HEAD_ROWS,
    LIST_MARK,
    NESTED,
    Table,
    batch_of,
    first_rows,
    within,
)
from elicitlab.errors import Refusal

_FAULTS = (msgspec.MsgspecError, RecursionError, UnicodeError)
_NAN = re.compile(r'("(?:[^"\\]|\\.)*+"?)|-?(?:NaN|Infinity)')
_HALF_PAIR = re.compile(r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")


def open_json(text: Text, source: Source) -> Table | None:
    """None if the text is not JSON."""
    start, array = text.start(1000), None
    # What stands above the records, such as a comment, is then a bad row.
    if re.match(r"((//|#|```).*\n|\s)*\[\s*[\[{\]]", start):
        size = text.path.stat().st_size
        within(source.limits.json_array_bytes, size, "bytes for JSON that is not in lines")
        try:
            array = msgspec.json.decode(_strict(text.start(-1)), type=list[msgspec.Raw])
        except _FAULTS as error:
            raise Refusal(f"it is not valid JSON ({error}); export it again") from error
    elif not re.match(r"""((//|#|```).*\n|\s)*\{\s*["'}]""", start):
        return None

    def blocks() -> Iterator[list[str]]:
        if array is not None:
            return iter([[str(record, "utf-8") for record in array]])
        return (block.split("\n")[:-1] for _, block in text.blocks())

    sample = list(islice(chain.from_iterable(blocks()), HEAD_ROWS))
    keys = map(partial(_decoded, msgspec.json.Decoder(dict[str, msgspec.Raw])), sample)
    found = dict.fromkeys(chain.from_iterable(filter(None, keys)))
    if len(names := [key for key in found if not re.search(r'["\\\x00-\x1f]', key)]) < len(found):
        source.note("Keys that hold a quote, a backslash or a control code are not read.")
    if not names:
        raise Refusal("it holds no JSON records; write one object a line, with a key a column")
    source.check_width(len(names))

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        line, size = 1, BATCH_CELLS // len(positions)
        for block in blocks():
            for start in range(0, len(block), size):
                yield _parse(line + start, block[start : start + size], names, positions)
            line += len(block)

    head = first_rows(_parse(1, sample, names, range(len(names))))
    kind = "JSON Lines" if array is None else "JSON"
    return Table(kind, batches, names, head, encoding=text.encoding)


def _parse(first: int, lines: list[str], names: list[str], at: Sequence[int]) -> pl.DataFrame:
    """A batch of the columns `at`. The other keys' values are passed over, not decoded."""
    keys = {f"at{i}": names[i] for i in at}
    kind = msgspec.defstruct("Record", [(field, Any, "") for field in keys], rename=keys, gc=False)
    decoder, broken = msgspec.json.Decoder(kind), kind()
    records = [_decoded(decoder, line) or broken for line in lines]
    cells = pl.DataFrame(_column(str(i), list(map(attrgetter(f"at{i}"), records))) for i in at)
    if not (unread := pl.Series([record is broken for record in records])).any():
        return batch_of(cells, first)
    fault = pl.when(unread).then(pl.lit("it is not one JSON object"))
    return batch_of(cells, first, fault=fault, blank=pl.Series([not s.strip() for s in lines]))


def _column(name: str, values: list[Any]) -> pl.Series:
    with suppress(OverflowError, TypeError):  # Polars spells a column of one plain type faster
        if (kinds := set(map(type, values))) in ({str}, {int}, {float}):
            column = pl.Series(name, values).cast(pl.String)
            return column.str.strip_suffix(".0") if float in kinds else column
    return pl.Series(name, list(map(_text, values)))


def _decoded(decoder: msgspec.json.Decoder[Any], text: str) -> Any:
    """None if it is not JSON of the decoder's type."""
    try:
        return decoder.decode(text)
    except _FAULTS:
        with suppress(*_FAULTS):
            return decoder.decode(_strict(text))


def _strict(text: str) -> str:
    """Python writes NaN, and half a surrogate pair where it cut a text. Neither is JSON."""
    if "NaN" in text or "Infinity" in text:
        text = _NAN.sub(lambda match: match[1] or "null", text)
    return _HALF_PAIR.sub(lambda match: match[1] or r"\u0000", text)


def _text(value: Any, depth: int = 2) -> str:
    match value:
        case str():
            return value
        case int() | float():
            return str(value).lower().removesuffix(".0")
        case list() if depth:
            return "".join(LIST_MARK + _text(member, depth - 1) for member in value)
        case {"name": name} if depth:
            return _text(name, 0)
    return NESTED if value else ""
