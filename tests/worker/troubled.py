"""The `elicitlab` command, with units that can be caught in mid-run, and some that meet trouble."""

import logging
import os
import resource
import signal
import time

from elicitlab.interrupts import checkpoint
from elicitlab_app.cli import main
from elicitlab_worker import work

DIES, FILLS_THE_DISK, NEVER_ENDS = 666, 667, 668
"""Seeds."""
BEGUN = "a unit has begun"

_run_unit, _advance = work.units.run_unit, work.advance_unit


def run_unit(unit, *args, **options):
    logging.getLogger("elicitlab").info(BEGUN)
    time.sleep(0.15)
    while unit.seed == NEVER_ENDS:
        checkpoint()
        time.sleep(0.01)
    if unit.seed == DIES:
        os.kill(os.getpid(), signal.SIGKILL)
    step = _run_unit(unit, *args, **options)
    if unit.seed == FILLS_THE_DISK:  # the kernel then refuses this process's writes
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    return step


def advance_unit(store, job):
    try:
        _advance(store, job)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


if __name__ == "__main__":
    work.units.run_unit, work.KINDS["unit"] = run_unit, advance_unit
    main()
