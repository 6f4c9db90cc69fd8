"""A policy that is data: a tree of questions, of which a list is the case with one node."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from elicitlab.arrays import NO_ITEM, IndexArray
from elicitlab.kernels.ragged import Ragged
from elicitlab.questionnaire import RESPONSES
from elicitlab.questions.responses import classify
from elicitlab.strategies.view import View

END = -1


@dataclass(eq=False)
class Node:
    """Ask about `subjects`, within the budget. Then the response about `on` picks a child."""

    subjects: Sequence[int] | IndexArray = ()
    on: int = NO_ITEM
    stages_back: int = 0
    """Where `on` was shown: 0 for this stage of the interview, 1 for the one before."""
    children: list[int] = field(default_factory=lambda: [END] * len(RESPONSES))
    """Positions of later nodes, by `UNKNOWN`, `DISLIKED` and `LIKED`."""


@dataclass(eq=False)
class Tree:
    """What a user has rated or was asked before is skipped, and leads on as that response would."""

    nodes: list[Node] = field(default_factory=lambda: [Node()])
    fallback: IndexArray | None = None
    """For those who have skipped so much that the tree ends before their budget."""

    @classmethod
    def of_list(cls, subjects: IndexArray, fallback: IndexArray | None = None) -> Self:
        return cls([Node(subjects)], fallback)

    def add_child(self, parent: int, response: int) -> int:
        self.nodes[parent].children[response] = len(self.nodes)
        self.nodes.append(Node())
        return len(self.nodes) - 1

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        """All users go down one level at a time, so that a level's questions are put together."""
        subjects = Ragged.of_rows([node.subjects for node in self.nodes])
        on, stages_back, children = (
            np.array([getattr(node, name) for node in self.nodes], np.int32)
            for name in ("on", "stages_back", "children")
        )
        width = view.kind.width
        budgets = view.shown(users) * width + count

        def ask(rankings: Ragged, nodes: IndexArray, rows: IndexArray) -> None:
            left = budgets[rows] - view.shown(users[rows]) * width
            view.ask(users[rows], view.first_of(rankings, nodes, users[rows], left))

        rows, nodes = np.arange(len(users), dtype=np.int32), np.zeros(len(users), np.int32)
        while len(rows):
            ask(subjects, nodes, rows)
            onward = np.full(len(rows), END, np.int32)
            for back in np.unique(stages_back[nodes[on[nodes] != NO_ITEM]]).tolist():
                here = (on[nodes] != NO_ITEM) & (stages_back[nodes] == back)
                said = view.response_about(users[rows[here]], on[nodes[here]], back)
                onward[here] = children[nodes[here], classify(said, view.training.liked_above)]
            rows, nodes = rows[onward != END], onward[onward != END]
        short = np.flatnonzero(view.shown(users) * width < budgets).astype(np.int32)
        if self.fallback is not None and len(short):
            ask(Ragged.of_rows([self.fallback]), short * 0, short)
