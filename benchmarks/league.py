"""The league tables: what each strategy teaches the recommender, on each public dataset.

python -m benchmarks.league new|mature [FOLDER in which to keep each dataset's results]

A cell is the change in active users' `ndcg` under the `learning` effect, in percent.
"""

import sys
from contextlib import suppress
from pathlib import Path
from statistics import geometric_mean

from benchmarks.measuring import PUBLIC, gain, public
from elicitlab.errors import Refusal
from elicitlab.experiment import prepare, run_locally
from elicitlab.results import Results
from elicitlab.spec import Spec
from elicitlab.strategies import STRATEGIES

ENTRANTS = sorted(STRATEGIES.classes.keys() - {"external", "fixed", "chain"})
OURS = {"informative", "adaptive", "steering"}
SPECS = {
    "new": {"protocol": {"type": "signup", "min_ratings": 20}, "questions": 20},
    "mature": {"protocol": {"type": "holdout", "min_ratings": 20}, "questions": 5},
}
LENGTH = {"new": 10, "mature": None}


def play(users, name, kept):
    """Run the strategies that the data allows: some need explicit ratings."""
    if kept and (file := Path(kept, f"{users} {name}.json")).exists():
        return Results.model_validate_json(file.read_bytes())
    spec, allowed = SPECS[users] | {"dataset": name, "metrics": ["ndcg"], "seed": 2027}, []
    for strategy in ENTRANTS:
        with suppress(Refusal):
            prepare(Spec.model_validate(spec | {"strategies": [strategy]}), public(name))
            allowed.append(strategy)
    results = run_locally(spec | {"strategies": allowed}, public(name), threads=2)
    if kept:
        file.write_text(results.model_dump_json())
    return results


def rows_at(results, length):
    """The best first."""
    rows = [gain(results, arm.name, length) for arm in results.arms]
    return sorted(rows, key=lambda row: -row.change_pct)


def table(found, length):
    columns = {name: rows_at(results, length) for name, results in found.items()}
    print(f"| | {' | '.join(columns)} |\n| --- |{' --: |' * len(columns)}")
    for strategy in (row.strategy for row in next(iter(columns.values()))):
        cells = []
        for rows in columns.values():
            own = [f"{row.change_pct:z.1f}" for row in rows if row.strategy == strategy]
            shown = "".join(own).replace("-", "−")
            cells.append(f"**{shown}**" if rows[0].strategy == strategy else shown)
        print(f"| `{strategy}` | {' | '.join(cells)} |")
    widths = (f"{rows[0].ci_high - rows[0].change_pct:.1f}" for rows in columns.values())
    print(f"| ± for the best | {' | '.join(widths)} |")


def ours_against_the_published(found):
    """At ten questions, and how many questions `adaptive` needs to match the best at twenty."""
    ratios = []
    for name, results in found.items():
        curve = [gain(results, "adaptive", length) for length in range(21)]
        at_ten, at_twenty = (
            next(row for row in rows_at(results, length) if row.strategy not in OURS)
            for length in (10, 20)
        )
        needed = next((r.round for r in curve if r.change_pct >= at_twenty.change_pct), "over 20")
        ratio = curve[10].change_pct / at_ten.change_pct
        print(f"{name}: {ratio:.2f} × {at_ten.strategy}; {needed} match 20 of {at_twenty.strategy}")
        if max(at_ten.ci_low, curve[10].ci_low) > 0:
            ratios.append(ratio)
        rows = [row for length in (5, 10, 20) for row in rows_at(results, length)]
        worst = min(rows, key=lambda row: row.ci_high)
        print(f"  the lowest interval ends at {worst.ci_high:.2f}: {worst.strategy}@{worst.round}")
    print(f"Geometric mean of the {len(ratios)} where asking helps: {geometric_mean(ratios):.3f}")


def main(users, kept=None):
    found = {name: play(users, name, kept) for name in PUBLIC}
    table(found, LENGTH[users])
    if users == "new":
        ours_against_the_published(found)


if __name__ == "__main__":
    main(*sys.argv[1:])
