"""How often the default gate fails a worse strategy, and passes an equal or a better one.

python -m benchmarks.gates new|mature [DATASET] [FILE in which to keep the splits' results]

It runs many splits once. Each trial of a gate then draws its repeats from those. One real verdict
of each kind is timed. All splits are of the same users, so the shares say how often the gate errs
on this dataset, and not on another sample of users.
"""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.measuring import gain, public
from elicitlab.analysis.gates import Judge
from elicitlab.experiment import prepare, run_locally
from elicitlab.results import Reference, Results
from elicitlab.spec import Spec
from elicitlab.strategies import STRATEGIES
from elicitlab.strategies.base import Questionnaire
from elicitlab.strategies.popularity import Popularity
from elicitlab.strategies.random import Random

TRIALS = 200
SPECS = {
    "new": {"protocol": "signup"},
    "mature": {"protocol": {"type": "holdout", "active_fraction": 1}, "update": "fold_in"},
}
SPLITS = {"new": 40, "mature": 320}
"""On a million ratings. Smaller data gets more."""
BROKEN_SHARE = {"new": 0.385, "mature": 0.57}
"""Such that about a quarter of the gain is lost for new users, and half for mature ones."""
CASES = {
    "worse": ("broken", "popularity"),
    "equal": ("twin 1", "twin 2"),
    "better": ("popularity", "broken"),
}
_BY_REPEAT = "values", "baselines", "batches", "baseline_batches"


@STRATEGIES.register("broken")
class Broken(Questionnaire):
    """`popularity`, with each question replaced by a random one by chance."""

    share: float

    def propose(self, view, users, count):
        popular, random = (each.propose(view, users, count) for each in (Popularity(), Random()))
        repeated = (random[:, :, None] == popular[:, None, :]).any(axis=2)
        replaced = view.stream("coin").random(popular.shape) < self.share
        return np.where(replaced & ~repeated, random, popular)


@STRATEGIES.register("twin")
class Twin(Questionnaire):
    """A random half of twice as many popular items. Two seeds ask differently, and equally well."""

    seed: int

    def propose(self, view, users, count):
        popular = Popularity().propose(view, users, 2 * count)
        return view.stream("half", self.seed).permuted(popular, axis=1)[:, :count].copy()


def entrants(users):
    twins = {f"twin {n}": {"type": "twin", "name": f"twin {n}", "seed": n} for n in (1, 2)}
    broken = {"type": "broken", "share": BROKEN_SHARE[users]}
    return {"popularity": "popularity", "broken": broken, **twins}


def pool(users, dataset, kept):
    if kept and Path(kept).exists():
        return Results.model_validate_json(Path(kept).read_bytes())
    spec = SPECS[users] | {"strategies": list(entrants(users).values()), "metrics": ["ndcg"]}
    splits = SPLITS[users] * min(round(1e6 / len(dataset.ratings)), 3)
    spec |= {"repeats": splits, "segments": {"profile_size": False}}
    results = run_locally(spec, dataset, threads=2)
    if kept:
        Path(kept).write_text(results.model_dump_json())
    return results


def trial(rng, spec, pair, interchangeable):
    """The outcome of one CI run, and its number of repeats."""
    drawn = rng.permutation(len(pair[0].values))
    assert len(drawn) >= spec.looks[-1], "the gate may want more repeats than the pool has"
    # Twins change places by chance, so that the luck of this pool of splits favours neither.
    swapped = rng.integers(1 + interchangeable, size=len(drawn))
    for repeats in spec.looks:
        samples = [
            sample.model_copy(
                update={
                    field: [getattr(pair[side ^ swapped[n]], field)[n] for n in drawn[:repeats]]
                    for field in _BY_REPEAT
                    if getattr(sample, field)
                }
            )
            for side, sample in enumerate(pair)
        ]
        judge = Judge(Reference(spec={}, samples=samples), {pair[0].strategy: 1}, spec.looks)
        result, undecided = judge.rule(spec.gates[0], None)
        if not undecided:
            break
    return result.outcome, repeats


def main(users, name="ML 1M", kept=None):
    dataset, rng = public(name), np.random.default_rng(0)
    results = pool(users, dataset, kept)
    samples = {
        s.strategy: s
        for s in results.samples
        if s.group == "active" and s.metric == "ndcg" and s.effect == "learning"
    }
    print("| change | both gains | fail | inconclusive | pass | repeats | one verdict |")
    print("| --- | --- | --: | --: | --: | --- | --- |")
    for case, (new, old) in CASES.items():
        given = SPECS[users] | {"strategies": [entrants(users)[each] for each in (new, old)]}
        given |= {"metrics": ["ndcg"], "gates": [{"strategy": new, "against": old}]}
        spec = prepare(Spec.model_validate(given | {"dataset": name}), dataset)
        pair = samples[new], samples[old]
        outcomes, repeats = zip(
            *(trial(rng, spec, pair, case == "equal") for _ in range(TRIALS)), strict=True
        )
        started = time.perf_counter()
        real = run_locally(given | {"seed": 1}, dataset, threads=2)
        cells = [
            ", ".join(f"{gain(results, each).change_pct:.2f}%" for each in (new, old)),
            *(
                f"{Counter(outcomes)[each] / TRIALS:.1%}"
                for each in ("fail", "inconclusive", "pass")
            ),
            f"{np.median(repeats):g}, at most {max(repeats)}",
            f"{real.verdict} in {time.perf_counter() - started:.0f} s, {real.repeats} repeats",
        ]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
