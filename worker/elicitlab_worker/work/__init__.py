"""What each kind of job does. It computes, writes its files, and then commits its records."""

from elicitlab_worker.work.datasets import read
from elicitlab_worker.work.downloads import make_download
from elicitlab_worker.work.experiments import advance_experiment
from elicitlab_worker.work.units import advance_unit

KINDS = {
    "read": read,
    "experiment": advance_experiment,
    "unit": advance_unit,
    "download": make_download,
}
