from pydantic import Field

from elicitlab.arrays import IndexArray
from elicitlab.components import AttributeNames, Call, Capabilities
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, Questionnaire
from elicitlab.strategies.view import View


@STRATEGIES.register("external")
class ExternalStrategy(Questionnaire):
    """Your own strategy. Each time that it must choose questions, the experiment opens a turn."""

    external, serves = True, "any"

    call: Call = None
    adaptive: bool = Field(
        False, description="Open a turn for each screen, which holds the responses so far"
    )
    attributes: AttributeNames = Field((), description="Columns of the users file for its turns")

    @property
    def can_be_member(self) -> bool:
        return super().can_be_member and not self.adaptive

    def check(self, capabilities: Capabilities) -> None:
        super().check(capabilities)
        capabilities.require_attributes(self.attributes)

    def resources(self, sizes: Sizes) -> Resources:
        """Of its turn's tables and the answer. The team's own time is not counted."""
        listed = sizes.asked * sizes.subjects
        return Resources(80 * sizes.known + 150 * listed, 2e-7 * sizes.known + 1e-6 * listed)

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        """The simulation has fetched the team's lists before the interview began."""
        return view.first_of(view.proposals[self.label, count], users, users, count)
