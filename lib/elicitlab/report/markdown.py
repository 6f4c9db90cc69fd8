"""The summary as GitHub-flavoured Markdown, for a pull request or a job's page."""

import re
from collections.abc import Iterable

from elicitlab.questionnaire import Questionnaire
from elicitlab.report.blocks import Block, Cell, Code, Finding, Listing, Table, Tone, Words, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import summarise
from elicitlab.results import Results

_MARKS: dict[Tone, str] = {"plain": "", "good": "✅ ", "bad": "❌ ", "unsure": "⚠️ "}
_BAR_WIDTH = 12
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|:(?=\S)|(?<=www)\.")


def to_markdown(results: Results, questionnaire: Questionnaire | None = None) -> str:
    summary = summarise(ResultsIndex(results), questionnaire)
    heading = [f"### Elicitlab: {_text(summary.title)}", _text(summary.origin)]
    parts = [*heading, *map(_block, summary.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, tuple):
        return _text(block)
    if isinstance(block, Listing):
        return _listing(block)
    return _table(block) if isinstance(block, Table) else _finding(block)


def _text(words: Words) -> str:
    return "".join(_code(word) if isinstance(word, Code) else _escaped(word) for word in words)


def _escaped(text: str) -> str:
    # No backslash keeps `@name` from notifying someone, but a zero-width space does.
    return _MARKUP.sub(r"\\\g<0>", text).replace("@", "@&#8203;")


def _code(name: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    pad = " " * ("`" in name)
    return f"{fence}{pad}{name}{pad}{fence}"


def _finding(finding: Finding) -> str:
    lead = f"{_MARKS[finding.tone]}**{_text(finding.claim)}** {_text(finding.grounds)}".strip()
    points = [f"\n- {_text(point.claim)} {_text(point.grounds)}" for point in finding.points]
    return "\n".join([lead, "".join(points)]).strip()


def _listing(listing: Listing) -> str:
    entries = "; ".join(map(_escaped, listing.entries))  # titles are full of commas
    text = f"**{_text(listing.title)}.** {_text(listing.lead)} {entries}".strip()
    return f"{text}\n\n{_text(listing.export)}".strip()


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    titles = [f"{c.scope}: **{c.title}**" if c.scope else c.title for c in table.columns]
    first = next(iter(table.rows.values()))
    sides = [":--" if cell.bar else "--:" for cell in first]
    lines = [line([table.of, *titles]), line([":--", *sides])]
    for arm, row in table.rows.items():
        lines.append(line([_text(say("{}", Code(arm))), *map(_cell, row)]))
    terms = "\n".join(f"- **{_escaped(k)}**: {_escaped(v)}" for k, v in table.glossary.items())
    parts = f"**{table.title}**", _text(table.lead), "\n".join(lines), _text(table.note), terms
    return "\n\n".join(filter(None, parts))


def _cell(cell: Cell) -> str:
    figure = f"{cell.text} {cell.margin}".strip()
    if cell.bar:  # as code, so that the bars line up
        return f"`{cell.bar.drawn(_BAR_WIDTH, '·').ljust(_BAR_WIDTH + 1, '·')}` {figure}"
    return _MARKS[cell.tone] + figure
