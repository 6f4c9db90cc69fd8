"""This project's own strategies: ask what most reduces the uncertainty about the user's taste."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, IndexArray
from elicitlab.questions import QuestionKind
from elicitlab.questions.panel import Panel
from elicitlab.questions.responses import DISLIKED, LIKED, UNKNOWN
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, TreeStrategy
from elicitlab.strategies.information import MOST_HYPOTHESES, Candidates, Hypotheses
from elicitlab.strategies.tree import Tree
from elicitlab.strategies.view import View

_SPARE_QUESTIONS = 60
"""The most to list beyond the budget, for users who must skip what they have rated."""


class _Informed(TreeStrategy):
    serves = "any"

    candidates: int = Field(
        200,
        ge=2,
        le=2000,
        description="How many of the most rated items it tries; at least twice as many as it asks",
    )

    def resources(self, sizes: Sizes) -> Resources:
        tried = min(max(self.candidates, 2 * sizes.subjects), 2000, sizes.items)
        cells, paths = min(sizes.users, MOST_HYPOTHESES) * tried, self.variants(sizes)
        choices = min(sizes.subjects + (0 if sizes.new else 60), tried) * (1 + paths / 3)
        own = Resources(
            6e7 + 60 * cells + 20 * min(paths, 128) * tried * sizes.subjects,
            0.1 + cells * (5e-8 + 3e-10 * choices),
        )
        return Panel.resources(sizes) + own

    def grow(self, view: View, count: int) -> Tree:
        allowed = view.catalogue.copy()
        for _, kind, screen in _shown_to_all(view):
            if kind.about == view.kind.about:
                allowed[screen] = False
        ranked = view.ranked(np.where(allowed, view.popularity, -np.inf))
        tried = ranked[: min(max(self.candidates, 2 * count), 2000)]
        questions = view.kind.candidates(tried, view.training)
        if not len(questions):  # earlier stages have left nothing to choose among
            return Tree.of_list(ranked)
        candidates = Candidates(view.training.once(Hypotheses.of), view.kind, questions)
        return self._choose(view, count, candidates, ranked)

    @abstractmethod
    def _choose(self, view: View, count: int, candidates: Candidates, ranked: IndexArray) -> Tree:
        """`ranked` has all subjects that may be asked, the most popular first."""


@STRATEGIES.register("informative")
class Informative(_Informed):
    """The same questions for everyone. Each is the one that adds most to those before it.

    A question's worth is how much it improves a regression of the training users' likes on their
    responses, above all for the items that many like.
    """

    def variants(self, sizes: Sizes) -> int:
        return 1

    def _choose(self, view: View, count: int, candidates: Candidates, ranked: IndexArray) -> Tree:
        spare = min(int(view.excluded.sizes[view.users].max(initial=0)), _SPARE_QUESTIONS)
        taken = np.zeros((1, len(candidates.questions)), np.bool_)
        wanted = (count + spare) // view.kind.linked
        (chosen,) = candidates.choose(candidates.hypotheses.prior, taken, [wanted])
        return Tree.of_list(candidates.questions[chosen[chosen != NO_ITEM]].ravel(), ranked)


@STRATEGIES.register("adaptive")
class Adaptive(_Informed):
    """Like `informative`, but each screen is chosen for users who responded as this one did.

    It grows a tree. Where too few users would take a branch, the remaining questions are a list.
    """

    paths: int | None = Field(
        None,
        ge=1,
        le=2000,
        description="The most ways through the tree; by default 400 ÷ (1 + the things on a screen)",
    )

    def variants(self, sizes: Sizes) -> int:
        return self._most_paths(sizes.width)

    def _most_paths(self, width: int) -> int:
        return self.paths or max(400 // (width + 1), 4)

    def _choose(self, view: View, count: int, candidates: Candidates, ranked: IndexArray) -> Tree:
        kind, hypotheses = view.kind, candidates.hypotheses
        growth = _Growth(Tree(fallback=ranked), hypotheses, self._most_paths(kind.width))
        paths = [_Path(0, 1, hypotheses.prior[0], np.zeros(len(candidates.questions), np.bool_))]
        for stages_back, earlier_kind, screen in _shown_to_all(view):
            paths = growth.branch(paths, earlier_kind, [screen] * len(paths), stages_back)
        ending: list[_Path] = []
        remaining: list[int] = []
        for left in range(count, 0, -kind.width):
            going_on = [path for path in paths if left > kind.width and growth.may_branch(path)]
            ending += [path for path in paths if path not in going_on]
            remaining += [left // kind.linked] * (len(paths) - len(going_on))
            screens = growth.ask(going_on, candidates, [kind.width // kind.linked] * len(going_on))
            paths = growth.branch(going_on, kind, screens, 0)
        # Together, for larger and quicker products. The earliest to end need most, and come first.
        growth.ask(ending, candidates, remaining)
        return growth.tree


@dataclass(eq=False)
class _Path:
    node: int
    share: float
    """Of new users, those who are expected to come this way."""
    weights: Float32Array
    taken: BoolArray
    """The candidates that cannot be asked any more."""


class _Growth:
    def __init__(self, tree: Tree, hypotheses: Hypotheses, most_paths: int) -> None:
        self.tree, self.hypotheses = tree, hypotheses
        self.least_share, self.spare_paths = 3 / most_paths, most_paths - 1
        self._chances: dict[tuple[QuestionKind, bytes], Float32Array] = {}

    def may_branch(self, path: _Path) -> bool:
        return path.share >= self.least_share and self.spare_paths >= 2

    def ask(
        self, paths: list[_Path], candidates: Candidates, counts: list[int]
    ) -> list[IndexArray]:
        """Give each path's node its best next questions. Returns their subjects."""
        if not paths:
            return []
        taken = np.array([path.taken for path in paths])
        chosen = candidates.choose(np.array([path.weights for path in paths]), taken, counts)
        subjects = [candidates.questions[own[own != NO_ITEM]].ravel() for own in chosen]
        for path, own, own_taken in zip(paths, subjects, taken, strict=True):
            node, path.taken = self.tree.nodes[path.node], own_taken
            node.subjects = [*node.subjects, *own.tolist()]
        return subjects

    def branch(
        self, paths: list[_Path], kind: QuestionKind, screens: list[IndexArray], stages_back: int
    ) -> list[_Path]:
        """Split each path by which subject on its screen is the first to be answered, and how."""
        onward = []
        likeliest_first = sorted(zip(paths, screens, strict=True), key=lambda each: -each[0].share)
        for path, screen in likeliest_first:
            for place, subject in enumerate(screen.tolist()):
                if not self.may_branch(path):
                    break
                chances, node = self._chances_of(kind, screen)[place], self.tree.nodes[path.node]
                node.on, node.stages_back = subject, stages_back
                possible = [each for each in (DISLIKED, LIKED) if chances[each].any()]
                onward += [self._child(path, each, chances[each]) for each in possible]
                self.spare_paths -= len(possible)
                path = self._child(path, UNKNOWN, chances[UNKNOWN])
                if DISLIKED not in possible:  # a user's known rating may still be a dislike
                    node.children[DISLIKED] = path.node
            onward.append(path)
        return onward

    def _child(self, path: _Path, response: int, chances: Float32Array) -> _Path:
        weights = path.weights * chances
        node, share = self.tree.add_child(path.node, response), weights.sum()
        return replace(path, node=node, share=path.share * float(share), weights=weights / share)

    def _chances_of(self, kind: QuestionKind, screen: IndexArray) -> Float32Array:
        if (key := (kind, screen.tobytes())) not in self._chances:
            self._chances[key] = self.hypotheses.chances(kind, screen)
        return self._chances[key]


def _shown_to_all(view: View) -> list[tuple[int, QuestionKind, IndexArray]]:
    """The screens of earlier stages that were the same for everyone, and how many stages back."""
    shown = []
    for place, part in enumerate(view.earlier):
        if len(part.users) and (part.subjects == part.subjects[0]).all():
            back = len(view.earlier.parts) - place
            shown += [(back, part.kind, row[row != NO_ITEM]) for row in part.subjects[0]]
    return shown
