"""What the recommended strategy asks, and how to take it away."""

import shlex

from elicitlab.questionnaire import Questionnaire
from elicitlab.report.blocks import Code, Listing, Words, say
from elicitlab.report.index import ResultsIndex

MOST_ENTRIES = 10
_LONGEST_TITLE = 80
_OFTEN = 0.2
"""Without an export, an item is listed if this share of the users was asked about it."""
_OPENINGS = {
    "rate": "Users rate",
    "pick": "Users tap what they like among",
    "pair": "Users choose between",
    "tags": "Users pick among",
}


def winning(index: ResultsIndex, questionnaire: Questionnaire | None) -> Listing | None:
    if not index.to_ship:
        return None
    arm = index.to_ship[0]
    if index.is_about_items:
        questionnaire = None
    lead, entries = _exported(questionnaire) if questionnaire else _most_asked(index, arm)
    if not index.is_interview:
        source = "The export lists these for a user with no ratings. " * bool(questionnaire)
        lead = say("{} {}{}", _how_asked(index), source, lead)
    if len(entries) > MOST_ENTRIES:
        entries = [*entries[: MOST_ENTRIES - 1], f"and {len(entries) - MOST_ENTRIES + 1} more"]
    export: Words = ()
    if index.arms[arm].exportable and (origin := index.results.origin):
        export = say(
            "Ship it as `questionnaire.json`. If you have none yet: {}",
            Code(shlex.join(["elicitlab", "export", origin.id, arm])),
        )
    title = say("Whom {} asks" if index.is_about_items else "What {} asks", Code(arm))
    return Listing(title, lead, ["".join(say("{}", entry)) for entry in entries], export)


def _how_asked(index: ResultsIndex) -> str:
    """Outside a sign-up no one list is what all users saw."""
    anew = f", and questions were chosen anew each {index.round_name}" * (index.rounds > 1)
    return f"In this run users were not asked what they had already rated{anew}."


def _exported(questionnaire: Questionnaire) -> tuple[Words, list[str]]:
    """The first stage, as it runs for a user who knows nothing that is shown."""
    stage, *later = questionnaire.stages
    kind, node = stage.ask["kind"], stage.nodes[0]
    is_tree, asked = bool(node.next), list(node.ask)
    while "unknown" in node.next:
        node = stage.nodes[node.next["unknown"]]
        asked += node.ask
    names = (id if kind == "tags" else questionnaire.titles.get(id, f"Item {id}") for id in asked)
    entries = [name[:_LONGEST_TITLE] for name in names]
    if kind == "pair":
        entries = [" or ".join(entries[n : n + 2]) for n in range(0, len(entries), 2)]
    lead = _OPENINGS.get(kind, "Users are shown") + " these."
    if is_tree:
        lead = "Each screen follows from the answers so far. A user who skips all sees these."
    return say(lead + " Other questions follow." * bool(later)), entries


def _most_asked(index: ResultsIndex, arm: str) -> tuple[Words, list[str]]:
    if index.costs[arm].best_length:  # `most_asked` is of the whole interview, in no order
        where = "export" if index.arms[arm].exportable else "audit"
        return say(f"Its questions are in the {where}."), []
    least = _OFTEN * index.steps[arm, None].solicitees
    prefix = "User " if index.is_about_items else "Item "
    entries = [
        (each.title or prefix + each.item)[:_LONGEST_TITLE]
        for each in index.results.most_asked
        if each.strategy == arm and each.asked >= least
    ]
    subject = "item" if index.is_about_items else "user"
    lead = "Asked most often:" if entries else f"The questions differ for each {subject}."
    return say(lead), entries[:MOST_ENTRIES]
