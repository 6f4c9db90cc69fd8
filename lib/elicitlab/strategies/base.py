"""A strategy is fitted to a policy, and the policy interviews the users.

Subclass `Scorer` to score items, `Questionnaire` to list questions some other way, `TreeStrategy`
to grow a tree, and `Strategy` itself for any other way in which a question depends on a response.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from elicitlab.arrays import NO_ITEM, Float64Array, IndexArray, mask_of
from elicitlab.components import Capabilities, Component, Name, Registry
from elicitlab.errors import Refusal
from elicitlab.kernels.ranking import Scores
from elicitlab.models import Model
from elicitlab.questions import AnyKind, QuestionKind, Rate, ResponseLog
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.tree import Tree
from elicitlab.strategies.view import View

Serves = Literal["rate", "items", "any"]
Questions = Annotated[int, Field(ge=1, le=10_000)]


class Policy(Protocol):
    """It chooses questions from the responses so far. A `Tree` is one that can be exported."""

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        """Show each of `users` at most `count` subjects, through `view.ask`."""


class Stage(NamedTuple):
    """One part of an interview. Most interviews have only one."""

    strategy: "Strategy"
    kind: QuestionKind
    screens: int

    @property
    def budget(self) -> int:
        """The most subjects that one user is shown."""
        return self.screens * self.kind.width


class Strategy(Component):
    serves: ClassVar[Serves] = "rate"
    """The kinds of question that it can choose: only `rate`, all about items, or any."""

    name: Name | None = Field(None, description="Its name in the results; by default its type")
    ask: AnyKind = Field(Rate(), description="The kind of question; by default `rate`")
    questions: Questions | None = Field(
        None,
        description="Its own number of screens. By default one for `pick` and `tags`, and else "
        "the spec's `questions`",
    )

    @property
    def label(self) -> str:
        return self.name or self.kind

    @property
    def can_be_member(self) -> bool:
        """Whether it leaves the form of the interview to a strategy around it."""
        return self.questions is None and self.stages(1) == [Stage(self, Rate(), 1)]

    @abstractmethod
    def interview(self, view: View, users: IndexArray, count: int) -> None:
        """Show each of `users` at most `count` subjects, through `view.ask`."""

    def fit(self, view: View, count: int) -> Policy:
        """From the training data alone. A strategy that fits nothing ahead is its own policy."""
        return self

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        """Users × `count`: what it would ask if nobody answered, for others to build on."""
        rehearsal = view.rehearsal(users, count)
        self.interview(rehearsal, users, count)
        return rehearsal.responses.subjects[rehearsal.users.searchsorted(users), :, 0]

    def stages(self, questions: int) -> list[Stage]:
        """Its interview, if the spec has so many `questions`."""
        return [Stage(self, self.ask, self.questions or self.ask.default_screens or questions)]

    def delegations(self, count: int) -> Iterator[tuple["Strategy", int]]:
        """Its members, each with the number of subjects that it may have to list."""
        return ((member, count) for member in self.nested() if isinstance(member, Strategy))

    def resources(self, sizes: Sizes) -> Resources:
        """By default, a few passes over the known ratings, and what its members need."""
        needed = Resources(20 * sizes.known, 1e-8 * sizes.known)
        for member, count in self.delegations(sizes.subjects):
            needed = needed.then(member.resources(sizes.changed(screens=count)))
        return needed

    def variants(self, sizes: Sizes) -> int:
        """How many different interviews new users may get."""
        return sizes.asked

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        possible = {"rate": isinstance(self.ask, Rate), "items": self.ask.about == "items"}
        if not possible.get(self.serves, True):
            able = (kind for kind, each in STRATEGIES.classes.items() if each.serves == "any")
            raise Refusal(
                f"`{self.kind}` cannot choose `{self.ask.kind}` questions; "
                f"these can: {', '.join(sorted(able))}"
            )
        for member, _ in self.delegations(1):
            if not member.can_be_member:
                raise Refusal(
                    f"`{self.kind}` runs the interview, so its member {member.label!r} cannot have "
                    "`ask`, `questions`, stages or turns for each screen; try a `chain`"
                )


class TreeStrategy(Strategy):
    @abstractmethod
    def grow(self, view: View, count: int) -> Tree: ...

    def fit(self, view: View, count: int) -> Tree:
        return self.grow(view, count)

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        view.once(_grown, self, count).interview(view, users, count)


class Questionnaire(Strategy):
    serves: ClassVar[Serves] = "items"

    @abstractmethod
    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray: ...

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        view.ask(users, self.propose(view, users, count))


class Scorer(Questionnaire):
    @abstractmethod
    def score(self, view: View) -> Float64Array | Scores:
        """One score for each item, or a function that gives each user's. The highest are asked."""

    def fit(self, view: View, count: int) -> Policy:
        scores = self._scores(view)
        return Tree.of_list(view.ranked(scores)) if isinstance(scores, np.ndarray) else self

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        lists = view.best(self._scores(view), users, count)
        return np.pad(lists, [(0, 0), (0, count - lists.shape[1])], constant_values=NO_ITEM)

    def variants(self, sizes: Sizes) -> int:
        return 1

    def _scores(self, view: View) -> Float64Array | Scores:
        # Members that differ only in name share the work.
        return view.once(_scored, self.model_copy(update={"name": None}))


class ModelScorer(Scorer):
    """It ranks by a model. For a user with no known rating, each screen follows the responses."""

    def model(self, view: View, log: ResponseLog) -> Model:
        """With these responses folded in. By default it is the experiment's recommender."""
        return view.model_after(log) if log.parts else view.model

    def resources(self, sizes: Sizes) -> Resources:
        turns = sizes.screens if sizes.new else 1
        ranking = 1e-9 * sizes.asked * (sizes.items + 2 * (sizes.subjects / turns) ** 2)
        return Resources(30 * sizes.asked * sizes.subjects, turns * (sizes.model_seconds + ranking))

    def variants(self, sizes: Sizes) -> int:
        return min(sizes.asked, 2 ** min(sizes.subjects, 30))

    def rank(self, view: View, model: Model) -> Scores:
        return model.scores

    def score(self, view: View) -> Scores:
        return self.rank(view, self.model(view, ResponseLog()))

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        new = view.known.sizes[users] == 0
        super().interview(view, users[~new], count)
        own = mask_of(users[new], view.known.n_users)
        for _ in range(count // view.kind.width if new.any() else 0):
            log = ResponseLog(tuple(part.of_users(own) for part in view.log))
            scores = self.rank(view, self.model(view, log))
            view.ask(users[new], view.best(scores, users[new], view.kind.width))


def _grown(view: View, strategy: TreeStrategy, count: int) -> Tree:
    return strategy.grow(view, count)


def _scored(view: View, scorer: Scorer) -> Float64Array | Scores:
    return scorer.score(view)


STRATEGIES = Registry[Strategy]("strategy")
AnyStrategy = Annotated[Strategy, STRATEGIES]
