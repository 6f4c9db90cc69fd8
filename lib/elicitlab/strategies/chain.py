from collections.abc import Iterator

from pydantic import Field

from elicitlab.arrays import IndexArray
from elicitlab.components import Capabilities
from elicitlab.errors import Refusal
from elicitlab.questions import Rate
from elicitlab.strategies.base import STRATEGIES, AnyStrategy, Stage, Strategy
from elicitlab.strategies.view import View


@STRATEGIES.register("chain")
class Chain(Strategy):
    """Its members one after the other, each with its own `ask` and `questions`.

    For example genres, and then a grid. An `adaptive` member follows the earlier responses, where
    all users were shown the same.
    """

    members: tuple[AnyStrategy, ...] = Field(min_length=1, description="Any strategies, in order")

    def stages(self, questions: int) -> list[Stage]:
        return [stage for member in self.members for stage in member.stages(questions)]

    def delegations(self, count: int) -> Iterator[tuple[Strategy, int]]:
        return iter(())

    def check(self, capabilities: Capabilities) -> None:
        if self.ask != Rate() or self.questions:
            raise Refusal("give `ask` and `questions` to the members of a `chain`, not to itself")

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        raise NotImplementedError("the simulation runs each of its stages")
