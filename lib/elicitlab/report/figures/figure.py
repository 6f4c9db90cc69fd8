"""A figure is a table for each setting of the reader's controls, and a way to draw that table."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from elicitlab.report.blocks import Tone, Words
from elicitlab.report.index import ResultsIndex
from elicitlab.results import SHARED_GROUPS, Row

Control: TypeAlias = Literal["metric", "group", "effect", "sweep"]
Value: TypeAlias = str | float | None

CHANGE = ("change %", "95% low", "95% high", "baseline", "value", "users")
FEWEST_FOR_A_BAR = 30
"""A handful of users would draw the longest bar by chance."""


@dataclass
class Figure:
    """The first three columns are the panel, the series and the position along the axis.

    A chart plots the fourth, with the next two as its interval if it has one.
    """

    title: str
    caption: Words
    kind: Literal["bars", "lines", "curves", "stack", "grid", "table"]
    columns: tuple[str, ...]
    controls: tuple[Control, ...] = ()
    interval: bool = False
    zero: bool = True
    """Whether the scale includes 0."""
    evenly_spaced: bool = False
    """For `lines` whose positions have an order, but no distances."""
    glossary: dict[str, str] = field(default_factory=dict)
    tones: dict[str, Tone] = field(default_factory=dict)
    """For `curves`, by series."""
    to_ship: list[tuple[Value, Value]] = field(default_factory=list)
    """For `curves`, the points to ring where the advice names a length."""
    views: dict[str, list[list[Value]]] = field(default_factory=dict)
    """By the controls' values, joined with `|`."""

    def add(self, *cells: Value, view: str = "") -> None:
        rounded = [_rounded(cell) if isinstance(cell, float) else cell for cell in cells]
        self.views.setdefault(view, []).append(rounded)

    def add_for(self, index: ResultsIndex, of: object, arm: str, panel: str, *cells: Value) -> None:
        """Add to the view that the record `of` belongs in, as a row of the arm's strategy."""
        key = (
            sweep_label(index.arms[arm].sweep) if control == "sweep" else getattr(of, control)
            for control in self.controls
        )
        self.add(panel, index.arms[arm].strategy, *cells, view="|".join(key))

    def add_change(
        self, index: ResultsIndex, row: Row, panel: str, position: Value, *more: Value
    ) -> None:
        is_part = row.segment or row.group not in SHARED_GROUPS
        is_too_small = self.kind == "bars" and is_part and row.users < FEWEST_FOR_A_BAR
        if row.change_pct is not None and not is_too_small:
            numbers = (row.change_pct, row.ci_low, row.ci_high, row.baseline, row.value, row.users)
            self.add_for(index, row, row.strategy, panel, position, *numbers, *more)


def sweep_label(value: float | str | None) -> str:
    return f"{value:g}" if isinstance(value, int | float) else value or ""


def _rounded(value: float) -> float:
    """Five digits are more than any interval supports, and keep the file small."""
    return round(value) if abs(value) >= 10_000 else float(f"{value:.5g}")
