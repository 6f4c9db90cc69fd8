from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from elicitlab.arrays import IndexArray
from elicitlab.strategies.base import STRATEGIES, Strategy
from elicitlab.strategies.binary_predicted import BinaryPredicted
from elicitlab.strategies.committee import Members
from elicitlab.strategies.popularity import Popularity
from elicitlab.strategies.predicted import HighestPredicted
from elicitlab.strategies.view import View


@STRATEGIES.register("by_profile_size")
class ByProfileSize(Strategy):
    """One member for users with few known ratings, and another for those with more.

    It is the hybrid that Carraro and Bridge suggest, by default of their winner on each side of 20
    ratings, and of `popularity` where nothing is known. A user moves on as the profile grows.
    """

    members: Members = (Popularity(), BinaryPredicted(), HighestPredicted())
    up_to: tuple[Annotated[int, Field(ge=0, lt=2**31)], ...] = Field(
        (0, 20), description="The largest profile that each member asks; the last asks all the rest"
    )

    @model_validator(mode="after")
    def _a_size_between_members(self) -> Self:
        if len(self.up_to) != len(self.members) - 1:
            raise ValueError(
                f"give `up_to` one size for each member but the last: {len(self.members) - 1}, "
                f"not {len(self.up_to)}"
            )
        if any(low >= high for low, high in pairwise(self.up_to)):
            raise ValueError("each size in `up_to` must be above the one before it")
        return self

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        places = np.searchsorted(self.up_to, view.known.sizes[users])
        for place in np.unique(places).tolist():
            self.members[place].interview(view, users[places == place], count)
