"""What each kind of job does. It computes, writes its files, and then commits its records."""

from elicitlab_worker.work.datasets import read
from elicitlab_worker.work.experiments import conduct_experiment
from elicitlab_worker.work.units import advance_unit

KINDS = {"read": read, "conduct": conduct_experiment, "unit": advance_unit}
