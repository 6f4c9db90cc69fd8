"""Three kinds of strategy, each a special case of the one before.

Subclass `Scorer` to score items, `Questionnaire` to list questions some other way, and `Strategy`
only where a question depends on an answer.
"""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from elicitlab.arrays import Float64Array, IndexArray
from elicitlab.components import Component, Name, Registry
from elicitlab.kernels.ranking import Scores
from elicitlab.strategies.view import View


class Strategy(Component):
    name: Name | None = Field(None, description="Its name in the results; by default its type")

    @property
    def label(self) -> str:
        return self.name or self.kind

    @abstractmethod
    def interview(self, view: View, users: IndexArray, count: int) -> None:
        """Put at most `count` questions to each of `users`, through `view.ask`."""

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        """The lists of what it would ask if nobody answered, for other strategies to build on."""
        rehearsal = view.rehearsal()
        self.interview(rehearsal, users, count)
        return rehearsal.questions.to_lists(users, count)


class Questionnaire(Strategy):
    @abstractmethod
    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray: ...

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        view.ask(users, self.propose(view, users, count))


class Scorer(Questionnaire):
    @abstractmethod
    def score(self, view: View) -> Float64Array | Scores:
        """One score for each item, or a function that gives each user's. The highest are asked."""

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        twin = self.model_copy(update={"name": None})  # members alike but for name share the work
        return view.best(view.once(twin, lambda: self.score(view)), users, count)


STRATEGIES = Registry[Strategy]("strategy")
AnyStrategy = Annotated[Strategy, STRATEGIES]
