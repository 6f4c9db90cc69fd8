"""The kinds of question. A screen shows some subjects, and the user responds about each.

A subject is an item, or for `tags` a feature of items. A response is a rating, or NaN for "don't
know" and for a subject that was not chosen. A chosen one counts as the highest rating.
"""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, Float64Array, IndexArray, indices_of
from elicitlab.components import Component, Registry
from elicitlab.data.training import TrainingData
from elicitlab.questionnaire import Response
from elicitlab.questions.users import SimulatedUsers
from elicitlab.resources import Resources, Sizes

Seconds = Annotated[float, Field(gt=0, le=3600)]


class QuestionKind(Component):
    about: ClassVar[Literal["items", "tags"]] = "items"
    features: ClassVar[tuple[tuple[Response, ...], ...]] = (("liked",),)
    """A regression's 0/1 inputs for each subject, as the responses that make each 1.

    The first is for any answer, and the last for a like.
    """
    linked: ClassVar[int] = 1
    """How many neighbouring subjects make one question, as the two items of a pair do."""
    gives_ratings: ClassVar[bool] = True
    """Whether a model may take the responses for ratings."""
    default_screens: ClassVar[int | None] = None
    """Without one, a strategy shows as many screens as the spec has `questions`."""

    @property
    def width(self) -> int:
        """The subjects on one screen."""
        return self.linked

    @property
    @abstractmethod
    def effort(self) -> float:
        """The seconds that one screen takes."""

    @abstractmethod
    def respond(
        self, simulated: SimulatedUsers, users: IndexArray, screens: IndexArray
    ) -> Float32Array:
        """The responses of `users[n]` to the subjects in `screens[n]`, which may be padded."""

    def resources(self, sizes: Sizes) -> Resources:
        """Of one interview's responses."""
        responses = sizes.asked * sizes.subjects
        return Resources(100 * responses, 2e-7 * responses)

    def candidates(self, ranked: IndexArray, training: TrainingData) -> IndexArray:
        """The questions to choose among, each a row of `linked` of these subjects."""
        return ranked[:, None]

    def unobserved(self, values: Float32Array) -> BoolArray:
        """The responses that might have differed, had each subject been on a screen of its own."""
        return np.zeros(values.shape, np.bool_)


KINDS = Registry[QuestionKind]("kind of question", key="kind")
AnyKind = Annotated[QuestionKind, KINDS]


@KINDS.register("rate")
class Rate(QuestionKind):
    """One item. The user gives their rating of it, or says that they don't know it."""

    features = (("disliked", "liked"), ("liked",))

    seconds: Seconds = Field(4, description="Assumed for one item")

    @property
    def effort(self) -> float:
        return self.seconds

    def respond(
        self, simulated: SimulatedUsers, users: IndexArray, screens: IndexArray
    ) -> Float32Array:
        return simulated.ratings(users, screens)


@KINDS.register("pair")
class Pair(QuestionKind):
    """Two items. The user prefers the higher rated, a known one to an unknown one, or neither."""

    needs = ("fold_in", "regression", "new_users")
    linked, gives_ratings = 2, False

    seconds: Seconds = Field(5, description="Assumed for one pair")

    @property
    def effort(self) -> float:
        return self.seconds

    def respond(
        self, simulated: SimulatedUsers, users: IndexArray, screens: IndexArray
    ) -> Float32Array:
        ratings = np.nan_to_num(simulated.ratings(users, screens), nan=-1)
        return np.where(ratings > ratings[:, ::-1], simulated.like, np.float32(np.nan))

    def resources(self, sizes: Sizes) -> Resources:
        """`candidates` holds every user's likes of a few hundred items."""
        return super().resources(sizes) + Resources(2000 * sizes.users, 3e-6 * sizes.users)

    def candidates(self, ranked: IndexArray, training: TrainingData) -> IndexArray:
        """Each item with the two whose likes go least with its own."""
        raters = indices_of(training.known.sizes > 0)
        likes = (training.liked.to_dense(raters, ranked) > 0).astype(np.float32)
        likes -= likes.mean(axis=0) if len(raters) else 0
        likes /= np.linalg.norm(likes, axis=0) + 1e-6
        # A partner must also be well known, so the less popular half never is one.
        partners = np.argsort(likes.T @ likes[:, : -(-len(ranked) // 2)], kind="stable")[:, :2]
        pairs = np.sort([(n, p) for n, row in enumerate(partners) for p in row if p != n])
        return ranked[np.unique(pairs.reshape(-1, 2).astype(np.int64), axis=0)]


class _Grid(QuestionKind):
    """Many subjects at once, of which the user chooses the best few."""

    default_screens = 1

    shown: int
    at_most: int | None
    seconds: Seconds | None = Field(
        None, description="Assumed for one screen; by default 3, and 0.5 for each thing shown"
    )

    @property
    def width(self) -> int:
        return self.shown

    @property
    def effort(self) -> float:
        return self.seconds or 3 + 0.5 * self.shown

    def unobserved(self, values: Float32Array) -> BoolArray:
        chosen = ~np.isnan(values)
        return np.asarray(
            ~chosen & (chosen.sum(axis=-1, keepdims=True) >= (self.at_most or np.inf))
        )

    def _choose(self, appeal: Float64Array, like: np.float32) -> Float32Array:
        """The `at_most` highest in each row, of those that are above 0."""
        floor: Float64Array | int = 0
        if self.at_most and self.at_most < appeal.shape[1]:
            floor = np.maximum(np.sort(appeal, axis=1)[:, -self.at_most - 1, None], 0)
        return np.where(appeal > floor, like, np.float32(np.nan))


@KINDS.register("pick")
class Pick(_Grid):
    """A grid of items. The user taps those that they like, the best rated first.

    An item that is not tapped may be unknown or disliked.
    """

    needs = ("fold_in",)

    shown: int = Field(30, ge=1, le=200, description="Items on one screen")
    at_most: int | None = Field(
        None, ge=1, le=200, description="Taps on one screen; by default any"
    )

    def respond(
        self, simulated: SimulatedUsers, users: IndexArray, screens: IndexArray
    ) -> Float32Array:
        ratings = simulated.ratings(users, screens)
        liked = ratings > simulated.training.liked_above
        appeal = 1 + ratings + 1e-7 * simulated.chance(users, screens)  # chance settles ties
        return self._choose(np.where(liked, appeal, 0), simulated.like)


PLAUSIBLE_NOISE = (2.5, 6.0)
"""The range of `Tags.noise` that real users' answers allow; see `benchmarks/tags.py`."""


@KINDS.register("tags")
class Tags(_Grid):
    """Features of items, such as genres. The user picks those most common among their likes.

    A tag's score is how far its share of the user's likes exceeds its share of everyone's, plus
    noise. Only a tag with a positive score is picked.
    """

    needs = ("features", "fold_in", "regression", "new_users")
    about, gives_ratings = "tags", False

    shown: int = Field(20, ge=1, le=200, description="Tags on one screen")
    at_most: int | None = Field(3, ge=1, le=200, description="Picks on one screen")
    noise: float = Field(
        4, ge=0, le=100, description="In standard deviations of the user's scores over all tags"
    )

    def respond(
        self, simulated: SimulatedUsers, users: IndexArray, screens: IndexArray
    ) -> Float32Array:
        noise = self.noise * ndtri(simulated.chance(users, screens))
        appeal = simulated.tag_scores(users, screens) + noise
        return self._choose(np.where(screens == NO_ITEM, 0, appeal), simulated.like)
