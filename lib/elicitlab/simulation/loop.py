"""The simulation: interview the users, update the model, test it. The baseline asks nothing."""

from elicitlab.protocols import Scenario
from elicitlab.simulation.evaluator import Evaluator
from elicitlab.simulation.external import ExternalCode, Pausable
from elicitlab.simulation.interview import hold_interview
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.outcome import summarise
from elicitlab.simulation.records import Outcome, Trace
from elicitlab.simulation.trainer import Trainer
from elicitlab.simulation.unit import Unit


def simulate(unit: Unit, scenario: Scenario, trace: Trace, baseline: Trace) -> Pausable[Outcome]:
    """Add to `trace` all that it lacks. For the baseline itself, both traces are the same object.

    A sign-up holds its whole interview first, and is then tested on the first 1, 2, … screens.
    It yields a request whenever it needs a team's own code, and `None` after each round.
    """
    known = KnownRatings(scenario, trace.interviews)
    external = ExternalCode(unit, known)
    trainer = Trainer(unit, known, external, trace, baseline)

    for round in range(len(trace.interviews), scenario.rounds + 1):
        if round > len(trace.interviews):
            interview = yield from hold_interview(unit, round, known, trainer, external)
            trace.interviews.append(interview)
            known.add(interview.log)

        last_step = max(unit.screens, 1) if scenario.is_signup and round else round
        for step in range(len(trace.evaluations), last_step + 1):
            if (step == 0 and unit.strategy) or (step and not unit.strategy and scenario.is_static):
                evaluation = baseline.evaluations[0]  # nothing has been asked, and nothing arrived
            else:
                model = yield from trainer.model_at(step)
                evaluator = Evaluator.of(unit, scenario, round)
                evaluation = evaluator.evaluate(unit, model, known, step, trace, baseline)
            trace.evaluations.append(evaluation)
            if 0 < step == round < scenario.rounds:
                yield None

    trainer.finish()
    return summarise(unit, trace, known)
