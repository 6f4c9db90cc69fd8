"""Results go to standard output and all else to standard error. Users' text stays text in both."""

import io
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import RenderableType

_LOG_WIDTH = 120


def printable(text: object) -> str:
    r"""With control characters spelled out, so that none can drive the terminal or begin a line.

    >>> print(printable("Amélie\x1b[2J\n"))
    Amélie\x1b[2J\n
    """
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def replace_unprintable_letters() -> None:
    """A title that the terminal's encoding lacks must not end a command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(*parts: "RenderableType") -> None:
    from rich.console import Console

    console = Console(width=None if sys.stdout.isatty() else _LOG_WIDTH, highlight=False)
    for part in parts:
        console.print(part)


def table(rows: Iterable[Sequence[object]], *headers: str) -> "RenderableType":
    from rich.table import Column, Table
    from rich.text import Text

    rows = list(rows)
    names = headers or [""] * len(rows[0])
    columns = [Column(name, overflow="fold") for name in names]
    grid = Table(*columns, box=None, pad_edge=False, show_header=bool(headers))
    for row in rows:
        grid.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    return grid
