"""Arms against each other, on the groups that they share."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from elicitlab.analysis.arms import HEADLINE, MEASURED, SHARED, ArmResults, Samples, sign_of
from elicitlab.analysis.statistics import change, holm, interval_of, or_none, overall
from elicitlab.results import ALPHA, Arm, Comparison, ModelBaseline, Sensitivity, Standing
from elicitlab.spec.experiment import SWEEPS


def comparisons(
    arms: Sequence[Arm], samples: Mapping[str, Samples], sweep: str | None
) -> Iterator[Comparison]:
    """Strategies at the same value of a sweep, and one strategy at two values that compare.

    Each arm's `samples` must have the same cells, but for their rounds.
    """
    pairs = [
        (one.name, other.name)
        for one, other in itertools.combinations(arms, 2)
        if one.sweep == other.sweep or (SWEEPS[str(sweep)] and one.strategy == other.strategy)
    ]
    if not pairs:
        return
    first = samples[arms[0].name]
    signs, cells = first.signs, first.cells.select("group", "effect", "metric").rows()
    each = [change(samples[a].value, samples[b].value, signs) for a, b in pairs]
    *interval, p_values = np.array(each).swapaxes(0, 1)
    columns = map(or_none, (*interval, p_values, holm(p_values)))
    for names, gain, low, high, p_value, p_holm in zip(
        itertools.product(pairs, cells), *columns, strict=True
    ):
        (one, other), (group, effect, metric) = names
        winner = None
        if gain is not None and p_holm is not None and p_holm < ALPHA:
            winner = one if gain > 0 else other
        yield Comparison(
            strategy=one,
            against=other,
            group=group,
            metric=metric,
            effect=effect,
            gain_pct=gain,
            ci_low=low,
            ci_high=high,
            p_value=p_value,
            p_holm=p_holm,
            winner=winner,
        )


def standings(results: Sequence[ArmResults]) -> Iterator[Standing]:
    """Table 1 of Elahi, Ricci and Rubens, on each round's mean over the repeats."""
    if (rounds := results[0].rounds) == 1:
        return
    curves = {}
    for each in results:
        samples = each.samples.where(~HEADLINE, SHARED, MEASURED)
        curves[each.arm.name] = (samples.signs * overall(samples.value)).reshape(rounds + 1, -1)[1:]
    cells = samples.cells.filter(round=0).select("group", "effect", "metric").to_dicts()
    for arm in (each.arm for each in results):
        curve = curves[arm.name]
        rivals = [curves[each.arm.name] for each in results if each.arm.sweep == arm.sweep]
        ahead = np.where(np.isnan(curve), -1, np.sum(rivals > curve, axis=0))
        counts = [places.sum(axis=0).tolist() for places in (ahead >= 0, ahead == 0, ahead == 1)]
        for cell, ranked, best, second in zip(cells, *counts, strict=True):
            yield Standing(strategy=arm.name, **cell, rounds=ranked, best=best, second=second)


def model_baselines(results: Sequence[ArmResults], metric: str) -> Iterator[ModelBaseline]:
    """In a sweep over recommenders."""
    baselines = {str(each.arm.sweep): each.headline(metric).baseline for each in results}
    first = next(iter(baselines.values()))
    for name, baseline in baselines.items():
        gain = interval_of(change(baseline, first, sign_of(metric)))
        yield ModelBaseline(recommender=name, value=or_none(overall(baseline))[0], **gain)


def sensitivity(
    results: Sequence[ArmResults], noise: float, varied: Sequence[ArmResults], metric: str
) -> Iterator[Sensitivity]:
    """`varied` are the arms with `tags`, run at another noise."""

    def order(arms: Sequence[ArmResults]) -> list[str]:
        values = {each.arm.name: float(overall(each.headline(metric).value)[0]) for each in arms}
        return sorted(values, key=lambda name: (-sign_of(metric) * values[name], name))

    same = order(results) == order([*results, *varied])
    for each in varied:
        headline = each.headline(metric)
        gain = interval_of(change(headline.value, headline.baseline, headline.signs))
        yield Sensitivity(strategy=each.arm.name, noise=noise, **gain, same_ranking=same)
