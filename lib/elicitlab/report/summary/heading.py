"""Which run this is, and how it was set up."""

import re

from elicitlab.report.blocks import Code, Words, listed, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import count

_TOPICS = {"signup": "What to ask at sign-up", "new_items": "Whom to ask about a new item"}


def title(index: ResultsIndex) -> Words:
    """A dataset's id says nothing to a reader, so its size stands in for a missing name."""
    results = index.results
    name = results.origin.dataset_name if results.origin else results.spec["dataset"]
    is_id = re.fullmatch("ds_[0-9a-f]{16,}", name)
    topic = _TOPICS.get(index.protocol["type"], "What to ask users")
    if index.is_temporal:
        topic += f" {index.round_name} by {index.round_name}"
    data = count(results.data.ratings, "rating") if is_id else say("dataset {}", Code(name))
    return say("{} ({})", topic, data)


def origin(index: ResultsIndex) -> Words:
    """The date, id and labels. Results made outside a service have only labels."""
    known = index.results.origin
    labels = known.labels if known else index.results.spec["labels"]
    parts = [f"{known.created_at:%Y-%m-%d %H:%M %Z}".strip(), Code(known.id)] if known else []
    parts += [Code(f"{key}={value}") for key, value in labels.items()]
    return say(" · ".join(["{}"] * len(parts)), *parts)


def setting(index: ResultsIndex) -> Words:
    data, recommenders = index.results.data, index.recommenders
    users, items = (data.items, data.users) if index.is_about_items else (data.users, data.items)
    attributes = [name for each in recommenders.values() for name in each.get("attributes", ())]
    knowing = attributes and len(recommenders) == 1
    return say(
        "Simulated, by the {} protocol and the recommender {}{}; {}. {}, {}, {}{}. {}",
        Code(index.protocol["type"]),
        listed(recommenders),
        say(", which knows {} before it asks", listed(attributes)) if knowing else (),
        _budget(index),
        count(users, "user"),
        count(items, "item"),
        count(data.ratings, "rating"),
        _left_out(index),
        _intervals(index),
    )


def _left_out(index: ResultsIndex) -> Words:
    """Why the counts may be below the dataset's."""
    protocol, whom = index.protocol, "items" if index.is_about_items else "users"
    if least := protocol.get("min_ratings"):
        key, lack = "min_ratings", f"with fewer than {least:,} ratings"
    elif least := protocol.get("min_active_days"):
        key, lack = "min_active_days", f"active for under {least:g} days"
    else:
        return ()
    return say(", without any {} {} ({})", whom, lack, Code(key))


def _budget(index: ResultsIndex) -> str:
    if index.is_about_items:
        budget = "each new item is judged on finding the other users who like it"
        cap = index.protocol["max_per_user"]
        if isinstance(cap, int):
            budget += f", and no user is asked about more than {cap:,} items"
        return budget
    if index.is_interview:
        return "seconds are assumed for each kind of question, not measured"
    asked = index.results.spec["questions"]
    budget = (
        count(asked, "question")
        if isinstance(asked, int)
        else f"{min(asked['sweep'])} to {max(asked['sweep'])} questions"
    )
    return budget + f" in each of {count(index.rounds, index.round_name)}" * (index.rounds > 1)


def _intervals(index: ResultsIndex) -> str:
    repeats, share = index.results.repeats, index.results.data.active_test_share
    if index.is_interview:
        sampled = "items" if index.is_about_items else "users"
        return (
            f"± is a 95% interval over {count(repeats, 'repeat')}. It covers the sampling of "
            f"{sampled} and the chance of the split."
        )
    text = (
        f"± is a 95% interval over {repeats:,} repeats. It covers the chance of the split on this "
        "dataset, not the sampling of users."
        if repeats > 1
        else "One repeat gives no intervals."
    )
    if index.is_temporal and share is not None:
        text += f" Active users hold {share:.0%} of the test ratings."
    return text
