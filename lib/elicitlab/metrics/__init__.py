"""What is measured. A metric is one function, with its definition in its docstring."""

from elicitlab.components import import_modules
from elicitlab.metrics.base import METRICS, CatalogueMetric, Metric, UserMetric
from elicitlab.metrics.lists import Known, Lists, TestSet

import_modules(__name__)

__all__ = ["METRICS", "CatalogueMetric", "Known", "Lists", "Metric", "TestSet", "UserMetric"]
