"""The winning questionnaire, made ready for "Take the interview" in the report."""

from elicitlab.questionnaire import Questionnaire, Recommender
from elicitlab.report import charts

MOST_NUMBERS = 1_500_000
"""A larger recommender would add over 2 MB to the report, which then holds the questions alone."""


def packed(questionnaire: Questionnaire) -> str:
    is_whole = _numbers(questionnaire.recommender) <= MOST_NUMBERS
    if not is_whole:
        asked = {id for stage in questionnaire.stages for node in stage.nodes for id in node.ask}
        titles = {id: title for id, title in questionnaire.titles.items() if id in asked}
        questionnaire = questionnaire.model_copy(update={"recommender": None, "titles": titles})
    return charts.compressed({"questionnaire": questionnaire, "isWhole": is_whole})


def _numbers(model: Recommender | None) -> int:
    if model is None:
        return 0
    return sum(
        len(row)
        for table in (model.sums, model.together, model.item_factors or [])
        for row in table
    )
