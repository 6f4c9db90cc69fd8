"""How long the simulated users stay."""

from typing import Literal

import numpy as np
from pydantic import Field

from elicitlab.arrays import IndexArray
from elicitlab.components import Parameters
from elicitlab.questions.responses import ResponseLog
from elicitlab.seeds import stream

STAYED = np.iinfo(np.int32).max


class Behaviour(Parameters):
    """Each user has a patience in seconds, the same in every arm, and leaves when it runs out."""

    patience: float | None = Field(
        None, gt=0, le=86_400, description="The median, in seconds. By default nobody leaves"
    )
    spread: float = Field(
        1, ge=0, le=5, description="Patience is log-normal; this is its logarithm's deviation"
    )
    leavers: Literal["keep", "lost"] = Field(
        "keep",
        description="With `keep` a leaver gets recommendations from what they answered. With "
        "`lost` they get none, and score 0",
    )

    def cut_short(
        self, log: ResponseLog, n_users: int, seed: int
    ) -> tuple[ResponseLog, IndexArray]:
        """The screens that users finish, and the screen, from 1, at which each leaves."""
        leaves_at = np.full(n_users, STAYED, np.int32)
        if self.patience is None:
            return log, leaves_at
        seconds_left = self.patience * stream(seed, "patience").lognormal(0, self.spread, n_users)
        parts, before = [], 0
        for part in log:
            spent = np.cumsum(part.seen * part.kind.effort, axis=1)
            too_late = part.seen & (spent > seconds_left[part.users, None])
            screens = np.where(too_late, before + 1 + np.arange(part.screens), STAYED)
            leaves_at[part.users] = np.minimum(leaves_at[part.users], screens.min(axis=1))
            seconds_left[part.users] -= spent[:, -1]
            parts.append(part.only(~too_late))
            before += part.screens
        return ResponseLog(tuple(parts)), leaves_at
