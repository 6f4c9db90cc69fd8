"""The HTTP API: thin routes over `actions`."""

from elicitlab_app.routes import (
    comparisons,
    datasets,
    experiments,
    operation,
    projects,
    results,
    turns,
)

ROUTERS = (
    datasets.router,
    experiments.router,
    results.router,
    comparisons.router,
    turns.router,
    projects.router,
    operation.router,
    operation.open_router,
)
