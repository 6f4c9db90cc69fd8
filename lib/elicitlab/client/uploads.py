"""A path or a data frame, with its reading options, as the parts of an upload."""

import io
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any, Protocol, TypeAlias
from zipfile import ZipFile, ZipInfo

import polars as pl
from pydantic import ValidationError

from elicitlab.client.errors import as_refusal
from elicitlab.data.reading import ReadOptions
from elicitlab.errors import Refusal, unknown

_BESIDE_PARTS = re.compile(r"(?i)(^|/)([._][^/=]*(/|$)|(readme|licen[cs]e)[^/]*$)")


class PandasFrame(Protocol):
    def reset_index(self) -> Any: ...


Table: TypeAlias = str | PathLike[str] | pl.DataFrame | pl.LazyFrame | PandasFrame


def read_options(given: Mapping[str, object]) -> ReadOptions:
    for name in given.keys() - ReadOptions.model_fields.keys():
        raise Refusal(unknown("reading option", name, ReadOptions.model_fields), field=name)
    try:
        return ReadOptions.model_validate(given)
    except ValidationError as error:
        raise as_refusal(error) from None


def form_fields(options: ReadOptions) -> dict[str, str]:
    return {
        name: ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in options.model_dump(exclude_defaults=True).items()
    }


def default_name(file_name: str) -> str:
    """A dataset is named after its file. The extension stays if one letter would be left.

    >>> default_name("shop.csv"), default_name("u.data")
    ('shop', 'u.data')
    """
    path = PurePath(file_name)
    return (path.stem if len(path.stem) > 1 else path.name)[:200] or "ratings"


@contextmanager
def opened(kind: str, table: Table) -> Iterator[tuple[str, IO[bytes]]]:
    """A file name and the content. A file is streamed, and a frame goes as Parquet."""
    if isinstance(table, str | PathLike):
        with as_file(kind, Path(table)) as path, path.open("rb") as file:
            yield path.name, file
    else:
        _as_polars(kind, table).write_parquet(buffer := io.BytesIO(), compression="lz4")
        yield f"{kind}.parquet", buffer


@contextmanager
def as_file(kind: str, path: Path) -> Iterator[Path]:
    """The file itself, or a zip of a folder's Parquet parts. The same parts give the same bytes."""
    if path.is_file():
        yield path
        return
    if not path.is_dir():
        raise Refusal(f"{path} is not a file; give the {kind} file itself", field=kind)
    with TemporaryDirectory(prefix="elicitlab-") as scratch:
        with ZipFile(packed := Path(scratch, f"{path.resolve().stem}.zip"), "w") as archive:
            for part in _parts(kind, path):
                member = ZipInfo(part.relative_to(path).as_posix())  # with no time of its own
                with part.open("rb") as file, archive.open(member, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(file, copy)
        yield packed


def _parts(kind: str, folder: Path) -> list[Path]:
    """Only what writers leave beside the parts is ignored: any other file may be a damaged one."""
    if (folder / "_delta_log").exists():
        message = f"{folder} is a Delta table, which keeps outdated parts; export it as Parquet"
        raise Refusal(message, field=kind)
    parts = []
    for path in folder.rglob("*"):
        if _BESIDE_PARTS.search(path.relative_to(folder).as_posix()):
            continue
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) != b"PAR1":
                    remedy = f"give the {kind} file itself, or a folder of Parquet parts alone"
                    raise Refusal(f"{path} is not Parquet; {remedy}", field=kind)
            parts.append(path)
        elif path.is_symlink():  # `rglob` does not follow it, so its parts would be left out
            raise Refusal(f"{path} is a link, and not to a file; copy its parts there", field=kind)
    if not parts:
        raise Refusal(f"{folder} holds no Parquet parts; give the {kind} file itself", field=kind)
    return sorted(parts)


def _as_polars(kind: str, frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        given = type(frame).__name__
        raise Refusal(f"give a path, or a pandas or Polars frame, not a {given}", field=kind)
    # Column by column, since `pl.from_pandas` needs pyarrow for text. A named index holds ids.
    frame = frame.reset_index(drop=not any(frame.index.names))
    return pl.DataFrame([_column(str(name), values) for name, values in frame.items()])


def _column(name: str, values: Any) -> pl.Series:
    if (array := values.to_numpy()).dtype != object and not hasattr(values.dtype, "na_value"):
        return pl.Series(name, array, nan_to_null=True)
    return pl.Series(name, values.to_numpy(object, na_value=None).tolist(), strict=False)
