"""The summary as GitHub-flavoured Markdown, for a pull request or a job's page."""

import re
from collections.abc import Iterable

from elicitlab.questionnaire import Questionnaire
from elicitlab.report.blocks import Code, Finding, Table, Tone, Words, say
from elicitlab.report.study import Study
from elicitlab.report.summary import summarise
from elicitlab.results import Results

_MARKS: dict[Tone, str] = {"plain": "", "good": "✅ ", "bad": "❌ ", "unsure": "⚠️ "}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#$]|:(?=\S)|(?<=www)\.")


def to_markdown(results: Results, questionnaire: Questionnaire | None = None) -> str:
    summary = summarise(Study(results))
    blocks = [_table(b) if isinstance(b, Table) else _finding(b) for b in summary.blocks]
    heading = f"### Elicitlab: {_text(summary.title)}"
    return "\n\n".join([heading, _text(summary.setting), *blocks, _text(summary.caveat)]) + "\n"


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
    points = [f"\n- {_text(point.claim)}. {_text(point.grounds)}" for point in finding.points]
    return "\n".join([lead, "".join(points)]).strip()


def _table(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    titles = [f"{c.scope}: **{c.title}**" if c.scope else c.title for c in table.columns]
    lines = [line(["strategy", *titles]), line([":--", *["--:"] * len(titles)])]
    for arm, row in table.rows.items():
        figures = (f"{cell.text} {cell.margin}".strip() for cell in row)
        lines.append(line([_text(say("{}", Code(arm))), *figures]))
    return "\n\n".join([f"**{table.title}**", "\n".join(lines), _text(table.note)])
