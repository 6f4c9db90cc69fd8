"""All that a spec can name, as the components describe themselves."""

from typing import Any

from pydantic import BaseModel, Field

from elicitlab.components import Registry
from elicitlab.metrics import METRICS
from elicitlab.models import RECOMMENDERS
from elicitlab.protocols import PROTOCOLS
from elicitlab.questions import KINDS
from elicitlab.strategies import STRATEGIES


class Entry(BaseModel):
    name: str
    description: str
    parameters: dict[str, dict[str, Any]] = Field(description="The JSON schema of each")


class Catalogue(BaseModel):
    strategies: list[Entry]
    recommenders: list[Entry]
    metrics: list[Entry]
    protocols: list[Entry]
    kinds: list[Entry] = Field(description="Of question")


def catalogue() -> Catalogue:
    def entries(registry: Registry[Any]) -> list[Entry]:
        return [Entry(name=n, description=d, parameters=p) for n, d, p in registry.describe()]

    return Catalogue(
        strategies=entries(STRATEGIES),
        recommenders=entries(RECOMMENDERS),
        metrics=[
            Entry(name=name, description=metric.info.description, parameters={})
            for name, metric in METRICS.items()
        ],
        protocols=entries(PROTOCOLS),
        kinds=entries(KINDS),
    )
