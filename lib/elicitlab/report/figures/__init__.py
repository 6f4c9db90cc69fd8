"""What the report draws. Each function here returns a figure, which is dropped if it is empty."""

from elicitlab.report.figures import changes, progress, tables
from elicitlab.report.figures.figure import Figure
from elicitlab.report.figures.first_screen import gain_curve
from elicitlab.report.index import ResultsIndex

__all__ = ["Figure", "figures_of", "gain_curve"]


def figures_of(index: ResultsIndex) -> list[Figure]:
    makers = (
        changes.by_sweep,
        progress.against_baseline,
        changes.by_group,
        changes.by_segment,
        tables.comparisons,
        changes.accuracy,
        changes.beyond_accuracy,
        tables.overview,
        progress.learning_curves,
        progress.added,
        progress.answers,
        progress.standings,
        progress.switches,
        tables.costs,
        tables.leads,
        progress.tuning,
        tables.most_asked,
        tables.timings,
    )
    return [figure for make in makers if (figure := make(index)).views]
