"""One arm in one repeat: the unit of work, and the one loop that runs it under every protocol."""

from elicitlab.simulation.running import Finished, Paused, Step, Waiting, run_unit
from elicitlab.simulation.unit import ENGINE_VERSION, Unit

__all__ = ["ENGINE_VERSION", "Finished", "Paused", "Step", "Unit", "Waiting", "run_unit"]
