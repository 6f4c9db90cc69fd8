from elicitlab.arrays import IndexArray
from elicitlab.components import Call
from elicitlab.strategies.base import STRATEGIES, Questionnaire
from elicitlab.strategies.view import View


@STRATEGIES.register("external")
class ExternalStrategy(Questionnaire):
    """Your own strategy. Each time that it must choose questions, the experiment opens a turn."""

    external = True

    call: Call = None

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        return view.knowledge.team.questions(self.label, users, count, view.barred)
