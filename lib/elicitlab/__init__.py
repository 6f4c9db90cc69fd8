"""Offline evaluation of rating elicitation strategies for recommender systems."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from elicitlab.client import Client, to_pandas
    from elicitlab.turns import Turn
else:

    def __getattr__(name):
        # On first use, so that the engine loads no HTTP library and the command line starts fast.
        homes = {
            "Client": "elicitlab.client",
            "to_pandas": "elicitlab.client",
            "Turn": "elicitlab.turns",
        }
        if name not in homes:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(homes[name]), name)


__all__ = ["Client", "Turn", "to_pandas"]
