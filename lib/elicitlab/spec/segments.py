"""How a group is divided further, by what is known of each user."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, Field, NonNegativeFloat, ValidationInfo, field_validator

from elicitlab.components import AttributeNames, Parameters
from elicitlab.data.population import Population
from elicitlab.results import Segment

_USUAL_EDGES = {
    "profile_size": (20, 50, 100, 200),
    "rating_variance": (0.75, 1.25),
    "profile_diversity": (0.7, 0.8),
}


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("each edge must be above the one before")
    return edges


Sizes = tuple[Annotated[int, Field(ge=1, lt=2**31)], ...]
Rising = AfterValidator(_rising)


class Segments(Parameters):
    """Each list holds the buckets' upper edges. `true` takes the usual ones, and `false` none."""

    profile_size: Annotated[Sizes, Rising] = Field(
        (20, 50, 100, 200),
        max_length=20,
        description="By the number of known ratings; in a sign-up, of all ratings",
    )
    rating_variance: Annotated[tuple[NonNegativeFloat, ...], Rising] = Field(
        (), max_length=20, description="By their variance on 1 to 5; usually 0.75 and 1.25"
    )
    profile_diversity: Annotated[tuple[NonNegativeFloat, ...], Rising] = Field(
        (), max_length=20, description="By their items' mean distance; usually 0.7 and 0.8"
    )

    attributes: AttributeNames = Field((), description="By these columns of the users file")

    @field_validator(*_USUAL_EDGES, mode="before")
    @classmethod
    def _usual_edges(cls, given: Any, info: ValidationInfo) -> Any:
        if isinstance(given, bool):
            return _USUAL_EDGES[str(info.field_name)] if given else ()
        return given

    def listed(self, population: Population) -> list[Segment]:
        return self.by_profile() + [
            Segment(
                name=f"{name}={band.label}", dimension=name, value=band.label, is_attribute=True
            )
            for name in self.attributes
            for band in population.attribute(name).bands
        ]

    def by_profile(self) -> list[Segment]:
        """
        >>> [each.name for each in Segments(profile_size=(20,), rating_variance=(1,)).by_profile()]
        ['0', '1-20', '21+', 'variance 0-1', 'variance 1+']
        """
        segments = []
        if sizes := self.profile_size:
            ranges = ["0", *(f"{a + 1}-{b}" for a, b in pairwise((0, *sizes))), f"{sizes[-1] + 1}+"]
            segments += [
                Segment(name=each, dimension="profile_size", value=each) for each in ranges
            ]
        for dimension in "rating_variance", "profile_diversity":
            if edges := getattr(self, dimension):
                ranges = [*(f"{a:g}-{b:g}" for a, b in pairwise((0, *edges))), f"{edges[-1]:g}+"]
                trait = dimension.partition("_")[2]
                segments += [
                    Segment(name=f"{trait} {each}", dimension=dimension, value=each)
                    for each in ranges
                ]
        return segments
