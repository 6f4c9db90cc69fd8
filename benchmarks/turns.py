"""What a turn costs beyond the team's function, and what a repeated experiment saves.

python -m benchmarks.turns [--ratings ml-1m/ratings.dat]

All goes through the client and an embedded service, as in `elicitlab run`. The turns are the rounds
of one arm, so that none overlaps with other work and the whole of its delay counts.
"""

import argparse
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from elicitlab import Client, Turn
from elicitlab.data.sample import sample_frames
from elicitlab_app.server import embedded_service

ROUNDS = 6
FOLDS = 3
SEEDS = range(3)


def timed(client: Client, spec: dict[str, Any]) -> tuple[float, str]:
    started = time.perf_counter()
    id = client.run(spec).id
    client.results(id)
    return time.perf_counter() - started, id


def one_arm(dataset: str, seed: int, strategy: object, rounds: int = ROUNDS) -> dict[str, Any]:
    spec = {"dataset": dataset, "seed": seed, "repeats": 1, "metrics": ["ndcg"]}
    return spec | {"protocol": {"type": "holdout", "rounds": rounds}, "strategies": [strategy]}


def strategy_turn(client: Client, dataset: str, seed: int) -> float:
    """A function that only looks up a built-in strategy's questions, against that strategy."""
    client.run(one_arm(dataset, seed, "random"))  # both arms then find the baseline done
    built_in, id = timed(client, one_arm(dataset, seed, "popularity"))
    asked = client.audit(id, 0)["questions"].partition_by("round", as_dict=True)
    copy = {"type": "external", "call": lambda turn: asked[turn.info.round,]}
    return (timed(client, one_arm(dataset, seed, copy))[0] - built_in) / ROUNDS


def recommender_turn(client: Client, dataset: str, seed: int) -> float:
    """A function that trains nothing, against `popular`, which takes no time to train either."""

    def untrained(turn: Turn) -> list[np.ndarray]:
        rng = np.random.default_rng(turn.seed)
        return [rng.random((len(ids), 20), np.float32) for ids in (turn.user_ids, turn.item_ids)]

    spec = one_arm(dataset, seed, "popularity")
    own, built_in = (
        timed(client, spec | {"recommender": recommender})[0]
        for recommender in ({"type": "external", "call": untrained}, "popular")
    )
    return (own - built_in) / (ROUNDS + 1)


def adaptive_turn(client: Client, dataset: str, seed: int) -> float:
    """The same questions at sign-up in a turn for each, against one turn for all of them.

    The folds' turns overlap, as they do in any sign-up.
    """

    def ask(turn: Turn) -> dict[str, list[str]]:
        if turn.info.fold not in lists:
            counts = turn.known["item"].value_counts().sort("count", "item", descending=True)
            lists[turn.info.fold] = counts["item"].head(ROUNDS).to_list()
        first = (turn.info.screen or 1) - 1
        return dict.fromkeys(turn.users, lists[turn.info.fold][first : first + turn.questions])

    def seconds(strategy: object) -> float:
        signup = {"protocol": {"type": "signup", "folds": FOLDS}, "questions": ROUNDS}
        return timed(client, one_arm(dataset, seed, strategy) | signup)[0]

    lists: dict[int, list[str]] = {}
    seconds("random")  # both arms then find the baseline done
    each, once = (seconds({"type": "external", "call": ask, "adaptive": a}) for a in (True, False))
    return (each - once) / (FOLDS * (ROUNDS - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path, help="default: about a million generated")
    ratings = parser.parse_args().ratings or sample_frames(6040, 3700, 165)[0]
    with (
        TemporaryDirectory() as folder,
        embedded_service(Path(folder)) as service,
        Client(service.url, service.token) as client,
    ):
        dataset = client.upload(ratings).id
        spec = {"dataset": dataset, "strategies": ["popularity", "highest_predicted"]}
        client.run(spec | {"seed": 99, "repeats": 1})  # loads the kernels
        first, *again = (timed(client, spec)[0] for _ in range(4))
        print(f"an experiment {first:.1f} s, repeated {median(again):.2f} s", end="; ")
        print(f"ratio {first / median(again):.0f}")
        for name, measure in {
            "a strategy": strategy_turn,
            "a recommender": recommender_turn,
            "an adaptive strategy": adaptive_turn,
        }.items():
            seconds = median(measure(client, dataset, seed) for seed in SEEDS)
            print(f"{name}'s turn {seconds:.2f} s")


if __name__ == "__main__":
    main()
