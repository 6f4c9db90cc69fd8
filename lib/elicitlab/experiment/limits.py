"""How large an experiment may be. What is larger is refused at submission."""

import math

from pydantic import BaseModel, Field

from elicitlab.errors import Refusal
from elicitlab.experiment.estimate import Estimator
from elicitlab.experiment.plan import count_units
from elicitlab.protocols import Scenario
from elicitlab.spec import Spec
from elicitlab.strategies import Strategy


class SpecLimits(BaseModel, frozen=True):
    repeats: int = Field(1000, description="Repeats of an experiment, `max_repeats` included")
    strategies: int = Field(100, description="Strategies, times the values of a sweep")
    members: int = Field(30, description="Strategies nested in one strategy")
    tuning_grid: int = Field(200, description="Combinations to tune, for one component")
    units: int = Field(100_000, description="Units of work in one experiment")
    result_rows: int = Field(2_000_000, description="Rows in the results")
    memory_gb: float = Field(8, description="The estimated memory of one job")

    def check(self, spec: Spec, scenario: Scenario) -> None:
        grids, most = spec.grids.values(), spec.looks[-1]
        members = max(sum(isinstance(p, Strategy) for p in g.first.parts()) - 1 for g in grids)
        candidates = max(len(grid.candidates) for grid in grids)
        self._check("repeats", most, "lower `repeats` or `max_repeats`")
        self._check("strategies", len(spec.arms), "split them over several experiments")
        self._check("members", members, "nest fewer")
        self._check("tuning_grid", candidates, "tune fewer values")
        units = count_units(spec, most)
        self._check("units", units, "use fewer repeats, strategies or tuned values")
        estimator = Estimator(spec, scenario)
        rows = estimator.result_rows()
        self._check("result_rows", rows, "use fewer metrics, rounds or strategies")
        needed = estimator.total().bytes
        self.check_memory(needed, "use fewer users, factors, questions, metrics, rounds or repeats")

    def check_memory(self, bytes: float, remedy: str) -> None:
        self._check("memory_gb", math.ceil(100 * bytes / 2**30) / 100, remedy)

    def _check(self, name: str, size: float, remedy: str) -> None:
        if size > (limit := getattr(self, name)):
            raise Refusal(
                f"the limit on {name} is {limit:,.12g}, and this needs {size:,}; {remedy}"
            )
