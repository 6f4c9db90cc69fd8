"""An audit as a zip of Parquet files, written with only one part of a table in memory."""

from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from zipfile import ZipFile

import polars as pl

from elicitlab.experiment.audit import Tables
from elicitlab.interrupts import checkpoint


def write_archive(parts: Tables, file: IO[bytes]) -> None:
    with TemporaryDirectory(prefix="elicitlab-") as folder, ZipFile(file, "w") as archive:
        written: dict[str, list[Path]] = defaultdict(list)
        for n, (name, part) in enumerate(parts):
            checkpoint()
            written[name].append(path := Path(folder, str(n)))
            part.write_parquet(path, compression="lz4")
        for name, paths in written.items():
            checkpoint()
            pl.scan_parquet(paths, glob=False).sink_parquet(whole := Path(folder, name))
            archive.write(whole, f"{name}.parquet")
