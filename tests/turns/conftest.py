import polars as pl
import pytest

from elicitlab.turns import Turn, TurnInfo


@pytest.fixture(scope="session")
def make_turn():
    """Ann knows a and was asked b, Bob knows nothing, and Cy, who is not asked, rated c with 0."""

    def make(wants="questions", *, questions=2, seed=0, **tables):
        columns = {
            "known": {"user": ["ann", "cy", "cy"], "item": ["a", "a", "c"], "rating": [5.0, 3, 0]},
            "items": {"item": ["a", "b", "c", "d", "007"]},
            "asked": {"user": ["ann"], "item": ["b"]},
            "attributes": {"user": []},
            "responses": {"user": [], "item": []},
            "users": {"user": ["ann", "bob"]},
        } | tables
        info = TurnInfo(name="mine", wants=wants, repeat=0, round=1, seed=seed, questions=questions)
        frames = {name: pl.DataFrame(table) for name, table in columns.items()}
        text = pl.selectors.by_name("user", "item", require_all=False).cast(pl.String)
        return Turn(info, {name: frame.with_columns(text) for name, frame in frames.items()})

    return make
