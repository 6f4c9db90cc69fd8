"""How large an experiment may be. What is larger is refused at submission."""

from pydantic import BaseModel, Field

from elicitlab.errors import Refusal
from elicitlab.experiment.plan import count_units
from elicitlab.protocols import Scenario
from elicitlab.spec import Spec
from elicitlab.strategies import Strategy

_BYTES_PER_RATING = 130
_BYTES_AT_REST = 400 << 20


class SpecLimits(BaseModel, frozen=True):
    repeats: int = Field(1000, description="Repeats of an experiment, `max_repeats` included")
    strategies: int = Field(100, description="Strategies, times the values of a sweep")
    members: int = Field(30, description="Strategies nested in one strategy")
    tuning_grid: int = Field(200, description="Combinations to tune, for one component")
    units: int = Field(100_000, description="Units of work in one experiment")
    result_rows: int = Field(2_000_000, description="Rows in the results")
    memory_gb: float = Field(8, description="The estimated memory of one unit")

    def check(self, spec: Spec, scenario: Scenario) -> None:
        grids, most = spec.grids.values(), spec.looks[-1]
        steps = _most_screens(spec) // 6 if scenario.is_signup else scenario.rounds
        cells = (
            6 * 2 * len(spec.metrics) * (len(spec.segments.listed(scenario.population)) + 2 + steps)
        )
        sizes = {
            "repeats": (most, "lower `repeats` or `max_repeats`"),
            "strategies": (len(spec.arms), "split them over several experiments"),
            "members": (
                max(sum(isinstance(p, Strategy) for p in g.first.parts()) - 1 for g in grids),
                "nest fewer",
            ),
            "tuning_grid": (max(len(grid.candidates) for grid in grids), "tune fewer values"),
            "units": (count_units(spec, most), "use fewer repeats, strategies or tuned values"),
            "result_rows": (len(spec.arms) * cells, "use fewer metrics, rounds or strategies"),
            "memory_gb": (
                round(estimated_memory(spec, scenario) / 2**30, 1),
                "use fewer users, factors, questions, metrics or rounds",
            ),
        }
        for name, (size, remedy) in sizes.items():
            if size > (limit := getattr(self, name)):
                raise Refusal(
                    f"the limit on {name} is {limit:,g}, and this needs {size:,}; {remedy}"
                )


def estimated_memory(spec: Spec, scenario: Scenario) -> int:
    """Of the largest unit, in bytes: the data, a fit, and the trace with its copies."""
    ratings, rounds = scenario.population.ratings, scenario.rounds
    users, items = ratings.n_users, ratings.n_items
    fit = max(
        recommender.memory(users, items)
        for grid in spec.recommenders
        for recommender in grid.candidates
    )
    questions = _most_screens(spec)
    asked = 24 * users * (questions + min(questions * rounds, items))
    tested = users * (rounds + 1)
    if not scenario.is_static:  # then a rating is tested in one round only
        tested = min(tested, len(ratings))
    lists = 24 * spec.cutoff * tested + 100 * spec.cutoff * users
    values = 48 * len(spec.metrics) * (users if scenario.is_static else tested)
    cells = 54 * (len(spec.segments.listed(scenario.population)) + 1) * users
    return _BYTES_AT_REST + _BYTES_PER_RATING * len(ratings) + fit + asked + lists + values + cells


def _most_screens(spec: Spec) -> int:
    interviews = (g.first.stages(each.questions) for each in spec.settings for g in spec.strategies)
    return max(sum(stage.screens for stage in stages) for stages in interviews)
