"""Whatever the figures, no sentence, colour or bar of the first screen contradicts them."""

import re
from statistics import NormalDist

from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.report import to_markdown
from elicitlab.report.figures import gain_curve
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import summarise
from elicitlab.results import Difference
from tests.report.shapes import DECIDING, ORIGIN, concluded, figure, shape

# Changes in percent, and how many standard errors they are from 0.
CHANGES, ERRORS = [-75, -12, -0.004, 0.3, 5, 38, 1110], [0.5, 2.1, 2.6, 9]
OUTCOMES = ["fail", "inconclusive", "pass"]
MESSAGE = "-2.35% is in the interval; run about 120 repeats, or move `keep`"


def p_value(errors):
    return 2 * NormalDist().cdf(-errors)


def generated(random):
    """A real run's frame around drawn figures, with the conclusions made afresh."""
    base = shape(random.choice(["holdout", "temporal", "questions", "signup"]))
    sign = -1 if base.lead_metric == "mae" else 1
    rows, gains = [], {}
    for row in base.rows:
        if row.metric == base.lead_metric and (row.group, row.effect) == ("active", "learning"):
            change, errors = random.choice(CHANGES), random.choice(ERRORS)
            update = figure(change, 1.96 * abs(change) / errors, p_value(errors))
            rows.append(row.model_copy(update=update | {"users": 40}))
            if (row.round, row.segment) == (None, None):
                gains[row.strategy] = sign * change
        elif row.round is None and not row.segment:
            rows.append(row)
    comparisons = []
    for each in base.comparisons:
        if (each.group, each.effect, each.metric) == ("active", "learning", base.lead_metric):
            worse, better = sorted((each.strategy, each.against), key=gains.get)
            is_decided = gains[better] > gains[worse] and random.random() < 0.6
            comparisons.append(each.model_copy(update={"winner": better if is_decided else None}))
    gated = [
        (random.choice(list(gains)), random.choice(OUTCOMES)) for _ in range(random.randrange(3))
    ]
    wordy = {"message": MESSAGE, "reference": ORIGIN, "confidence": 1 - 0.05 / 3}
    segments = [each.name for each in base.segments[:2]]
    wordy["worse_segments"] = [Difference.model_construct(segment=s, gain_pct=-9) for s in segments]
    example = shape("awkward").gates[0].model_copy(update=wordy)
    gates = [example.model_copy(update={"strategy": s, "outcome": o}) for s, o in gated]
    verdict = min((gate.outcome for gate in gates), key=OUTCOMES.index, default=None)
    parts = {"rows": rows, "comparisons": comparisons, "gates": gates, "verdict": verdict}
    return concluded(base.model_copy(update=parts)), gains


@settings(max_examples=200)
@given(st.randoms(use_true_random=True))
def test_words_colours_and_bars_agree_with_the_figures(random):
    results, gains = generated(random)
    index = ResultsIndex(results)
    summary, markdown = summarise(index), to_markdown(results)
    cells = {arm: row[0] for arm, row in summary.gains.rows.items()}
    rows = {r.strategy: r for r in results.rows if vars(r).items() >= _deciding(results).items()}
    green, red = ({a for a, c in cells.items() if c.tone == tone} for tone in ("good", "bad"))
    held = {gate.strategy for gate in results.gates if gate.outcome != "pass"}

    for arm, cell in cells.items():
        assert (cell.bar.end > cell.bar.zero) == (gains[arm] > 0) == cell.text.startswith("+")
        assert summary.gains.rows[arm][-1].text in (
            ("ship",) if arm in green else ("harms",) if arm in red else ("blocked", "")
        )
    ends = [cell.bar.end for cell in cells.values()]
    assert ends == sorted(ends, reverse=True) and 0 <= ends[-1] <= ends[0] <= 1
    assert all(gains[arm] > 0 and rows[arm].p_value < 0.05 for arm in green)
    assert all(gains[arm] < 0 and rows[arm].p_value < 0.05 for arm in red)
    assert not green & held
    sure = {arm for arm in rows if rows[arm].p_value < 1e-6}
    assert {arm for arm in sure if gains[arm] < 0} <= red
    if curve := gain_curve(index):
        strategies = {index.arms[arm].strategy for arm in green}
        assert {name for name, tone in curve.tones.items() if tone == "good"} == strategies

    (advice,) = (each for each in summary.answers if not each.claim[0].startswith("Gate"))
    claim, grounds = "".join(advice.claim), "".join(advice.grounds)
    assert claim.startswith("Ship") == bool(green) == (advice.tone == "good")
    assert ("every strategy does harm" in claim) == (red == set(cells))
    assert ("cannot tell them apart" in claim) == (len(green) > 1)
    if claim.startswith("Ask nothing"):
        assert not any(gains[arm] > 0 for arm in sure)
    best = results.recommendation.best.strategy
    if green:
        assert gains[best] == max(gains[a] for a in rows if rows[a].p_value < 0.05)
    if "every rival it was compared with" in grounds:
        assert all(c.winner == best for c in results.comparisons if best in (c.strategy, c.against))
    word, size = re.search(r"a (gain|loss) of ([\d.,]+)%", grounds).groups()
    assert float(size.replace(",", "")) * (1 if word == "gain" else -1) == gains[best]
    if results.recommendation.helps_most:
        found = re.search(r"does most:.*?\((\S+)%\)\. Least:.*?\((\S+)%\)", markdown)
        most, least = (float(each.replace(",", "")) for each in found.groups())
        assert most >= least
    if results.verdict == "fail":
        assert summary.answers[0].tone == "bad" and "do not ship" in summary.answers[0].claim[0]

    findings = [*summary.answers, *summary.notes]
    assert len(" ".join("".join((*f.claim, " ", *f.grounds)) for f in findings).split()) <= 150
    assert not re.search(r"\de[-+]\d|solicitee|safe|(no|nobody) .*harm", markdown)


def _deciding(results):
    return DECIDING | {"metric": results.lead_metric, "round": None}
