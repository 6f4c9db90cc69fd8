"""The service's limits. Each is set as `ELICITLAB_MAX_<NAME>`, and only the API reads them."""

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from elicitlab.data.reading import ReadLimits
from elicitlab.errors import Refusal
from elicitlab.experiment import Estimate, SpecLimits
from elicitlab.settings import FromEnvironment

_MOST_OVERESTIMATE = 4
"""An estimate of time may be so many times too high."""


class Limits(FromEnvironment, SpecLimits, ReadLimits):
    model_config = SettingsConfigDict(env_prefix="ELICITLAB_MAX_", frozen=True)

    body_bytes: int = Field(16 * 2**20, gt=0, description="Size of a spec, or any other JSON body")
    answer_bytes: int = Field(2**30, gt=0, description="Size of the answer to a turn")
    nesting: int = Field(32, gt=0, description="Depth of a JSON body")
    queued_experiments: int = Field(100, gt=0, description="Unfinished experiments of a project")
    requests_per_minute: int = Field(30_000, gt=0, description="Of a project, to one API process")
    run_seconds: float = Field(86_400, gt=0, lt=1e9, description="From an experiment's start")
    turn_seconds: float = Field(3600, gt=0, lt=1e9, description="With turns open and no answer")

    def check_time(self, estimate: Estimate, slots: int) -> None:
        """Refuses only what would run far past the limit, even with all slots to itself."""
        seconds = max(estimate.longest_seconds, estimate.seconds / slots)
        if seconds > _MOST_OVERESTIMATE * self.run_seconds:
            raise Refusal(
                f"the limit on run_seconds is {self.run_seconds:,g}, and this needs about "
                f"{seconds:,.0f}; use fewer repeats, rounds, factors, iterations or tuned values"
            )

    def check_depth(self, depth: int) -> None:
        if depth > self.nesting:
            raise Refusal(f"the spec is nested more than {self.nesting} levels deep; flatten it")
