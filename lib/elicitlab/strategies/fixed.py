"""Questions that a team chose itself, or exported from another experiment."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema, field_validator, model_validator

from elicitlab import questionnaire
from elicitlab.arrays import NO_ITEM
from elicitlab.components import Capabilities
from elicitlab.data.population import Population
from elicitlab.data.training import TrainingData
from elicitlab.errors import Refusal
from elicitlab.questionnaire import RESPONSES
from elicitlab.questions import KINDS, QuestionKind, Rate
from elicitlab.resources import Sizes
from elicitlab.strategies.base import STRATEGIES, Stage, TreeStrategy
from elicitlab.strategies.tree import END, Node, Tree
from elicitlab.strategies.view import View

# YAML reads `318` as a number, and a whole number has only one spelling.
Id = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]


@STRATEGIES.register("fixed")
class Fixed(TreeStrategy):
    """Your own list, such as today's sign-up, or a questionnaire that was exported."""

    serves = "any"

    items: tuple[Id, ...] | None = Field(
        None, min_length=1, max_length=10_000, description="Ids in order, or for `tags` the tags"
    )
    file: Annotated[
        questionnaire.Questions | None, WithJsonSchema({"type": ["object", "null"]})
    ] = Field(
        None,
        description="In place of `items` and `ask`: an exported questionnaire. The command line "
        "and the client take its path",
    )

    @field_validator("file", mode="before")
    @classmethod
    def _not_a_path(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ValueError("the service reads no path; put the file's content here")
        return given

    @model_validator(mode="after")
    def _items_or_file(self) -> Self:
        if (self.items is None) == (self.file is None):
            raise ValueError("give `items` or `file`, and not both")
        if self.file and self.ask != Rate():
            raise ValueError("the file says what kind its questions are; remove `ask`")
        for item, count in Counter(self.items or ()).items():
            if count > 1:
                raise ValueError(f"{item!r} is listed {count} times; keep one")
        for stage in self.file.stages if self.file else ():
            KINDS.parse(stage.ask)
        return self

    def variants(self, sizes: Sizes) -> int:
        return sum(len(stage.nodes) for stage in self.file.stages) if self.file else 1

    def stages(self, questions: int) -> list[Stage]:
        if self.file is None:
            ((_, kind, screens),) = super().stages(questions)
            return [Stage(self, kind, min(screens, -(-len(self.items or ()) // kind.width)))]
        stages: list[Stage] = []
        for place, stage in enumerate(self.file.stages):
            left = (self.questions or 10_000) - sum(each.screens for each in stages)
            if left > 0:
                replay = Replay(name=self.label, file=self.file, place=place)
                stages.append(Stage(replay, KINDS.parse(stage.ask), min(stage.screens, left)))
        return stages

    def check(self, capabilities: Capabilities) -> None:
        if self.file and self.file.subjects != capabilities.subjects:
            protocol = "new_items" if self.file.subjects == "items" else "signup"
            raise Refusal(
                f"the file of {self.label!r} is for new {self.file.subjects}; test it with "
                f"`protocol: {protocol}`, or correct the file's `subjects`"
            )
        listed: list[tuple[QuestionKind, Sequence[str]]] = [(self.ask, self.items or ())]
        for stage in self.file.stages if self.file else ():
            (kind := KINDS.parse(stage.ask)).check(capabilities)
            listed += [(kind, node.ask) for node in stage.nodes]
        valid = {kind.about: _positions(capabilities.population, kind) for kind, _ in listed}
        for kind, ids in listed:
            if unknown := [id for id in ids if id not in valid[kind.about]]:
                more = f" (and {len(unknown) - 1} more)" if len(unknown) > 1 else ""
                remedy = "export it again from this data" if self.file else "check its spelling"
                raise Refusal(
                    f"{self.label!r} asks about {unknown[0][:80]!r}{more}, which is not among the "
                    f"{kind.about} that this experiment's users rated; {remedy}, or lower "
                    "`min_ratings`"
                )

    def grow(self, view: View, count: int) -> Tree:
        position = _positions(view.training, view.kind)
        return Tree.of_list(np.array([position[id] for id in self.items or ()], np.int32))


class Replay(TreeStrategy):
    """One stage of a file."""

    file: questionnaire.Questions
    place: int

    def grow(self, view: View, count: int) -> Tree:
        stages = self.file.stages
        positions = [_positions(view.training, KINDS.parse(stage.ask)) for stage in stages]
        tree = Tree([])
        for node in stages[self.place].nodes:
            stage = min(node.on_stage or 0, self.place)
            tree.nodes.append(
                Node(
                    [positions[self.place][id] for id in node.ask],
                    NO_ITEM if node.on is None else positions[stage].get(node.on, NO_ITEM),
                    self.place - stage,
                    [node.next.get(response, END) for response in RESPONSES],
                )
            )
        return tree


def subject_names(data: Population | TrainingData, kind: QuestionKind) -> list[str]:
    return data.features.names if kind.about == "tags" else data.item_ids.to_list()


def _positions(data: Population | TrainingData, kind: QuestionKind) -> dict[str, int]:
    return {name: position for position, name in enumerate(subject_names(data, kind))}
