"""What a team posts to describe an experiment."""

from elicitlab.spec.experiment import Spec, Update
from elicitlab.spec.gates import Earlier, Gate
from elicitlab.spec.grid import Grid
from elicitlab.spec.segments import Segments

__all__ = ["Earlier", "Gate", "Grid", "Segments", "Spec", "Update"]
