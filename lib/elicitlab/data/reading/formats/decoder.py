"""A script that rewrites Parquet files, or a workbook's sheets, as Parquet that is safe to open.

One wrong byte can make these native decoders abort their process, and a few kilobytes can make
them ask for all memory. So they run here, under limits, and never in the service itself.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

UNREADABLE, TOO_MANY_ROWS = 3, 4


def main(kind: str, paths: list[str], out: str, memory: int, size: int, rows: int) -> int:
    if sys.platform == "linux":
        import resource

        caps = {resource.RLIMIT_DATA: memory, resource.RLIMIT_FSIZE: size, resource.RLIMIT_CORE: 0}
        for limit, cap in caps.items():
            with suppress(ValueError):  # a lower one is in force already
                resource.setrlimit(limit, (cap, cap))
    import fastexcel
    import polars as pl

    try:
        if kind == "xlsx":
            book = fastexcel.read_excel(Path(paths[0]).read_bytes())
            names = book.sheet_names
            sheets = (
                book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names
            )
            tables = [sheet.to_polars().lazy() for sheet in sheets]
        else:
            names = paths
            tables = [pl.scan_parquet(path, glob=False, hive_partitioning=False) for path in paths]
        if sum(table.select(pl.len()).collect().item() for table in tables) > rows:
            return TOO_MANY_ROWS
        for i, table in enumerate(tables):
            table.sink_parquet(Path(out, str(i)), compression="lz4", statistics=False)
    except (Exception, pl.exceptions.PanicException):
        return UNREADABLE
    print(json.dumps(names))
    return 0


if __name__ == "__main__":
    sys.exit(main(**json.load(sys.stdin)))
