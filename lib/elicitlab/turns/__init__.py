"""How a team's own code takes part: the service opens a turn, and the team's process answers it."""

from elicitlab.api import TurnInfo
from elicitlab.turns.answer import Answer, Failure, check_answer
from elicitlab.turns.returned import as_answer
from elicitlab.turns.turn import Turn

__all__ = ["Answer", "Failure", "Turn", "TurnInfo", "as_answer", "check_answer"]
