"""The answer on one screen, and then its details: the same in the terminal, Markdown and HTML."""

from elicitlab.questionnaire import Questionnaire
from elicitlab.report.blocks import Finding, Summary
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import advice, gates, heading, notes, questions, tables

MOST_WORDS = 150
"""Of findings on the first screen. The notes that do not fit stand among the details."""


def summarise(index: ResultsIndex, questionnaire: Questionnaire | None = None) -> Summary:
    verdict, recommendation = list(gates.verdict(index)), advice.recommendation(index)
    answers = [*verdict, recommendation]
    if index.results.verdict == "pass":  # only a gate that stops a change comes before the advice
        answers.reverse()
    fitting, others = _within(MOST_WORDS - sum(a.word_count for a in answers), notes.notes(index))
    return Summary(
        title=heading.title(index),
        origin=heading.origin(index),
        answers=answers,
        notes=fitting,
        gains=tables.gains(index),
        questions=questions.winning(index, questionnaire),
        setting=heading.setting(index),
        details=[
            *others,
            *tables.by_attribute(index),
            *gates.every_gate(index),
            *notes.other_harms(index),
            *tables.papers_view(index),
        ],
    )


def _within(words: int, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The first findings that have so many words between them, and the rest."""
    for place, finding in enumerate(findings):
        if (words := words - finding.word_count) < 0:
            return findings[:place], findings[place:]
    return findings, []
