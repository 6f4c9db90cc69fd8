"""What strategies that combine other strategies have in common."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field

from elicitlab.strategies.base import AnyStrategy, Strategy
from elicitlab.strategies.log_pop_entropy import LogPopEntropy
from elicitlab.strategies.predicted import HighestPredicted
from elicitlab.strategies.random import Random


def require_distinct(labels: Iterable[str], what: str = "strategies") -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"{count} {what} are called {label!r}; give each its own `name`")


def _distinct(members: tuple[Strategy, ...]) -> tuple[Strategy, ...]:
    if not members:
        raise ValueError("give at least one member")
    require_distinct(member.label for member in members)
    return members


Members = Annotated[
    tuple[AnyStrategy, ...],
    Field(description="Any strategies"),
    AfterValidator(_distinct),
]

USUAL_MEMBERS = (LogPopEntropy(), HighestPredicted(), Random())
