"""Two experiments side by side, for a terminal."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.table import Column, Table
from rich.text import Text

from elicitlab.report.blocks import say
from elicitlab.report.wording import UNDEFINED, ends, interval, number, percent, score, side
from elicitlab.results import RATES, Difference, Origin, RunComparison

_MOST_SEGMENTS = 5
_LONGEST_VALUE = 60
_NOTE = (
    "The active users' learning effect. A gain above 0 means that B is better. The intervals are "
    "not corrected for their number, so one in twenty misses by chance."
)


def comparison_to_terminal(comparison: RunComparison) -> RenderableType:
    parts = [
        _text(f"A: {_origin(comparison.a)}", "dim"),
        _text(f"B: {_origin(comparison.b)}", "dim"),
        "",
        *_figures(comparison),
        "",
        *_specs(comparison),
    ]
    return Constrain(Group(*parts), width=100)


def _figures(comparison: RunComparison) -> Iterator[RenderableType]:
    learning = [each for each in comparison.differences if each.effect == "learning"]
    if not learning:
        yield _text("A and B have no strategy and metric in common. Strategies match by name.")
        return
    whole = [each for each in learning if each.segment is None]
    for lead in (each for each in whole if each.metric == comparison.lead_metric):
        yield _conclusion(lead)
        worse = [
            each
            for each in learning
            if each.segment and (each.strategy, each.metric) == (lead.strategy, lead.metric)
            if side(each) < 0
        ]
        for each in sorted(worse, key=lambda each: each.gain_pct or 0)[:_MOST_SEGMENTS]:
            yield _text(f"  a loss for {_segment(str(each.segment))}: {_gain(each)}")
        if len(worse) > _MOST_SEGMENTS:
            yield _text(f"  and for {len(worse) - _MOST_SEGMENTS} more")
    if comparison.unpaired_because:
        yield _text(f"There are no intervals: {comparison.unpaired_because}.", "yellow")
    yield ""
    yield _table(["strategy", "metric", "A", "B", "gain of B", "95% interval"], map(_row, whole), 2)
    yield _text(_NOTE, "dim")


def _conclusion(lead: Difference) -> Text:
    if lead.value is None or lead.reference is None:
        verb, colour = "cannot be compared with", "yellow"
    elif lead.value == lead.reference:
        verb, colour = "equals", ""
    elif lead.ci_low is None:
        verb, colour = "has other splits or data than", "yellow"
    else:
        verb, colour = {
            1: ("is better than", "green"),
            0: ("is not shown to differ from", ""),
            -1: ("is worse than", "red"),
        }[side(lead)]
    return _text(f"{lead.strategy}: B {verb} A on {lead.metric}, {_gain(lead)}", f"bold {colour}")


def _specs(comparison: RunComparison) -> Iterator[RenderableType]:
    if not comparison.spec_differences:
        yield _text("The specs are the same, labels and gates aside.")
        return
    rows = ([each.key, _value(each.a), _value(each.b)] for each in comparison.spec_differences)
    yield _table(["the specs differ in", "A", "B"], rows, 3)


def _gain(difference: Difference) -> str:
    figure = percent(difference.gain_pct)
    return figure if difference.ci_low is None else f"{figure} ({interval(difference)})"


def _row(each: Difference) -> list[str]:
    values = (
        number(value, ".1%") if each.metric in RATES else score(value)
        for value in (each.reference, each.value)
    )
    return [each.strategy, each.metric, *values, percent(each.gain_pct), ends(each)]


def _segment(name: str) -> str:
    """Profile sizes are named by bare ranges."""
    return f"profile size {name}" if re.fullmatch(r"\d+(-\d+|\+)?", name) else name


def _origin(origin: Origin | None) -> str:
    if origin is None:
        return "results that name no experiment"
    labels = map("=".join, origin.labels.items())
    when = f"{origin.created_at:%Y-%m-%d %H:%M} UTC"
    return ", ".join([origin.id, when, f"on {origin.dataset_name}", *labels])


def _value(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    cut = text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"
    return UNDEFINED if value is None else cut


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> Table:
    columns = (
        Column(header, overflow="fold", justify="left" if n < text_columns else "right")
        for n, header in enumerate(headers)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _text(line: str, style: str = "") -> Text:
    """Names and labels are users' text, which must not drive the terminal."""
    return Text("".join(say("{}", line)), style)
