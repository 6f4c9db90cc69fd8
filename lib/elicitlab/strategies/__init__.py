"""Ways to choose what to ask a user."""

from elicitlab.components import import_modules
from elicitlab.strategies.base import STRATEGIES, AnyStrategy, Stage, Strategy
from elicitlab.strategies.tree import Tree
from elicitlab.strategies.view import View

import_modules(__name__)

__all__ = ["STRATEGIES", "AnyStrategy", "Stage", "Strategy", "Tree", "View"]
