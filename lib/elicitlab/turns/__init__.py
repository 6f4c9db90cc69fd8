"""How a team's own code takes part: the service opens a turn, and the team's process answers it."""

from elicitlab.api import TurnInfo
from elicitlab.turns.answer import Answer, check_answer
from elicitlab.turns.returned import as_answer
from elicitlab.turns.turn import Turn

__all__ = ["Answer", "Turn", "TurnInfo", "as_answer", "check_answer"]
