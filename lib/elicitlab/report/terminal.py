"""The summary for a terminal of 80 columns or more."""

from collections.abc import Iterable, Iterator

from rich import box, table
from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.padding import Padding
from rich.text import Text

from elicitlab.questionnaire import Questionnaire
from elicitlab.report.blocks import Block, Cell, Code, Finding, Listing, Table, Tone, Words, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import summarise
from elicitlab.results import Results

_COLOURS: dict[Tone, str] = {"plain": "", "good": "green", "bad": "red", "unsure": "yellow"}
_BAR_WIDTH = 12


def to_terminal(results: Results, questionnaire: Questionnaire | None = None) -> RenderableType:
    summary = summarise(ResultsIndex(results), questionnaire)
    parts: list[RenderableType] = [_text(summary.title, "bold")]
    parts += [_text(summary.origin, "dim")] * bool(summary.origin)
    for block in summary.blocks:
        parts += ["", *_block(block)]
    return Constrain(Group(*parts), width=100)


def _block(block: Block) -> Iterable[RenderableType]:
    if isinstance(block, tuple):
        return [_text(block, "dim")]
    if isinstance(block, Listing):
        return _listing(block)
    return _table(block) if isinstance(block, Table) else _finding(block, "bold")


def _text(words: Words, style: str = "") -> Text:
    spans = ((word, "italic" if isinstance(word, Code) else "") for word in words)
    return Text.assemble(*spans, style=style)


def _finding(finding: Finding, weight: str = "") -> Iterator[RenderableType]:
    claim = _text(finding.claim, f"{weight} {_COLOURS[finding.tone]}")
    yield Text.assemble(claim, " " * bool(finding.grounds), _text(finding.grounds))
    for point in finding.points:
        yield Padding(Group(*_finding(point)), (0, 0, 0, 2), expand=False)


def _listing(listing: Listing) -> Iterator[RenderableType]:
    yield _text(listing.title, "bold")
    yield _text((*listing.lead, " ", "; ".join(listing.entries)))  # titles are full of commas
    if listing.export:
        yield _text(listing.export)


def _cell(cell: Cell) -> Text:
    bar = cell.bar.drawn(_BAR_WIDTH).ljust(_BAR_WIDTH + 2) if cell.bar else ""
    margin = cell.margin and f" {cell.margin}"
    return Text.assemble((bar + cell.text, _COLOURS[cell.tone]), (margin, "dim"))


def _table(block: Table) -> Iterator[RenderableType]:
    grid = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    grid.add_column(block.of, overflow="fold")
    for n, column in enumerate(block.columns):
        lines = [*column.scope.split(", "), column.title] if column.scope else [column.title]
        cells = [row[n] for row in block.rows.values()]
        # Figures keep their width, so it is long names that fold.
        unbroken = [word for line in lines for word in line.split()]
        width = max(*(len(_cell(cell)) for cell in cells), *map(len, unbroken), 0)
        grid.add_column("\n".join(lines), justify="left" if cells[0].bar else "right", width=width)
    for arm, row in block.rows.items():
        grid.add_row(_text(say("{}", arm)), *map(_cell, row))
    yield Text(block.title, "bold")
    if block.lead:
        yield _text(block.lead)
    yield grid
    if block.note:
        yield _text(block.note, "dim")
    for term, meaning in block.glossary.items():
        yield _text(say("{}: {}", Code(term), meaning), "dim")
