"""Questions and responses as data, and the simulated users who turn the one into the other."""

from elicitlab.questions.kinds import KINDS, AnyKind, QuestionKind, Rate
from elicitlab.questions.responses import ResponseLog, Responses
from elicitlab.questions.users import SimulatedUsers

__all__ = ["KINDS", "AnyKind", "QuestionKind", "Rate", "ResponseLog", "Responses", "SimulatedUsers"]
