"""An experiment from its spec to its results, whoever runs the units.

`prepare` checks a spec against the data. `run_experiment` says which units to run and makes results
of their outcomes. `run_locally` does both in this process; the service hands the units to workers.
"""

from elicitlab.experiment.archive import write_archive
from elicitlab.experiment.audit import audit, audit_parts
from elicitlab.experiment.estimate import Estimate, dataset_bytes, estimate, export_resources
from elicitlab.experiment.export import export
from elicitlab.experiment.limits import SpecLimits
from elicitlab.experiment.local import LocalRunner, run_locally
from elicitlab.experiment.plan import Runner, count_units, units_by_arm
from elicitlab.experiment.prepare import prepare
from elicitlab.experiment.run import apply_gates, run_experiment

__all__ = [
    "Estimate",
    "LocalRunner",
    "Runner",
    "SpecLimits",
    "apply_gates",
    "audit",
    "audit_parts",
    "count_units",
    "dataset_bytes",
    "estimate",
    "export",
    "export_resources",
    "prepare",
    "run_experiment",
    "run_locally",
    "units_by_arm",
    "write_archive",
]
