"""From the bytes of a file, whatever it is called, to a `Table`."""

import bz2
import errno
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import Any
from zipfile import BadZipFile, ZipFile

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats.delimited import open_delimited
from elicitlab.data.reading.formats.jsonl import open_json
from elicitlab.data.reading.formats.parquet import open_parquet
from elicitlab.data.reading.formats.text import Text
from elicitlab.data.reading.formats.workbook import open_workbook
from elicitlab.data.reading.table import Table, within
from elicitlab.errors import Refusal

_PACKED = {"zip": rb"PK\x03\x04", "gzip": rb"\x1f\x8b", "bzip2": rb"BZh\d1AY", "xz": rb"\xfd7zXZ"}
_STREAMS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_FOREIGN = {
    "an old or encrypted Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a tar archive": rb"(?s).{257}ustar",
    "packed with 7-Zip, RAR or Zstandard": rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
    "a Matrix Market file": rb"%%MatrixMarket",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
}
_SIGNATURES = {"Parquet": b"PAR1"} | _PACKED | _FOREIGN
# The last three are what zipfile and bz2 raise for a password, a bad name or a bad offset.
_DAMAGE = (BadZipFile, EOFError, lzma.LZMAError, zlib.error, RuntimeError, ValueError, OSError)

# Inside an archive, names are content: MovieLens ships several tables that look like ratings.
_MEMBERS = {
    "ratings": r"(ratings?|interactions)\..*|u\.data|.*\.inter|user_artists\.dat",
    "items": r"(movies?|items?)\..*|.*\.item",
    "users": r"users?\..*|.*\.user",
}
_CLUTTER = r"(.*/)?((__MACOSX|_temporary)/.*|[._][^/]*|(readme|licen[cs]e)[^/]*)|.*/"
_ALWAYS_UNPACKED = 64 * 2**20


def open_table(path: Path, source: Source, scratch: Path) -> Table:
    """What must be unpacked goes into `scratch`."""
    within(source.limits.upload_bytes, path.stat().st_size, "bytes")
    table = _open(path, source, scratch, layers=2)
    if not table.head:
        raise Refusal("it has a header but no rows; export it again with its data")
    return table


def holds_items(path: Path) -> bool:
    """Whether a ratings file that could be read is an archive with an item file beside them."""
    if _form(path) != "zip":
        return False
    with ZipFile(path) as archive:
        return bool(_members(archive, "ratings") and _members(archive, "items"))


def _open(path: Path, source: Source, scratch: Path, layers: int) -> Table:
    if (form := _form(path)) in _FOREIGN:
        raise Refusal(f"it is {form}; send CSV, Parquet, JSON Lines, xlsx, zip or gzip")
    if form == "Parquet":
        return open_parquet({"": path}, source, scratch)
    if form is None:
        text = Text.open(path, source.options.encoding, source.limits.line_length)
        return open_json(text, source) or open_delimited(text, source)
    if not layers:
        raise Refusal("it is packed more than twice over; unpack it first")
    try:
        parts = dict(_unpacked(path, form, source, scratch))
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise  # our disk, not their file
        raise Refusal("it is damaged, cut short or encrypted; pack it again") from error
    if not parts:
        return open_workbook(path, source, scratch)
    if all(_form(part) == "Parquet" for part in parts.values()):
        table = open_parquet(parts, source, scratch)
    else:
        table = _open(parts.popitem()[1], source, scratch, layers - 1)
    return replace(table, format=f"{table.format} in {form}")


def _unpacked(path: Path, form: str, source: Source, scratch: Path) -> Iterator[tuple[str, Path]]:
    """The members that hold the table, with their names; none if the archive is a workbook."""

    def check(packed: int, unpacked: int) -> None:
        within(source.limits.unpacked_bytes, unpacked, "bytes unpacked")
        if unpacked > _ALWAYS_UNPACKED:
            within(source.limits.packing_ratio, unpacked // packed, "times its packed size")

    def copied(member: Any, packed: Callable[[], int]) -> Path:
        with member, NamedTemporaryFile(dir=scratch, delete=False) as copy:
            while block := member.read(2**20):
                check(packed(), copy.tell() + len(block))
                copy.write(block)
        return Path(copy.name)

    if form in _STREAMS:
        with path.open("rb") as file:
            yield "", copied(_STREAMS[form](file), file.tell)
        return
    with ZipFile(path) as archive:
        size, workbook = path.stat().st_size, "xl/workbook.xml" in archive.namelist()
        names = _members(archive, None if workbook else source.kind) or _members(archive)
        check(size, sum(archive.getinfo(name).file_size for name in names))
        if workbook:
            return
        if len(names) != 1 and {archive.open(name).read(4) for name in names} != {b"PAR1"}:
            found = ", ".join(repr(name[-60:]) for name in names[:8]) or "no data"
            raise Refusal(f"the archive holds {found}; send the file of {source.kind} by itself")
        yield from ((name, copied(archive.open(name), lambda: size)) for name in names)


def _members(archive: ZipFile, kind: str | None = None) -> list[str]:
    """The archive's data files, or only those with a usual name for one kind of table."""
    names = (n for n in sorted(set(archive.namelist())) if not re.fullmatch(_CLUTTER, n, re.I))
    usual = _MEMBERS[kind] if kind else ".*"
    return [name for name in names if re.fullmatch(usual, PurePosixPath(name).name, re.I | re.S)]


def _form(path: Path) -> str | None:
    """What the first bytes say that a file is; None for text."""
    with path.open("rb") as file:
        start = file.read(512)
    return next((form for form, magic in _SIGNATURES.items() if re.match(magic, start)), None)
