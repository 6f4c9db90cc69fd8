"""Ours beside the peers, on the same cores. Each side runs in a process of its own.

python -m benchmarks [PART ...]
"""

import sys

from benchmarks import experiments, growth, small, steps
from benchmarks.experiments import FIRST_PAPER, SECOND_PAPER, over_http
from benchmarks.measuring import apart


def row(work, ours, theirs):
    ratio, figures = theirs.seconds / ours.seconds, f"{ours.figure:.6g}; {theirs.figure:.6g}"
    print(f"| {work} | {ours} | {theirs} | {ratio:.3g} | {figures} |", flush=True)


def als():
    for factors in 10, 20, 40, 128:
        row(
            f"ALS, {factors} factors",
            apart(steps.our_als, factors),
            apart(steps.implicit_als, factors),
        )


def sgd():
    row("SGD, Surprise", apart(steps.our_sgd), apart(steps.surprise_sgd))


def top_n():
    row("top 10, implicit", apart(steps.our_top_n), apart(steps.implicit_top_n))


def metrics():
    row("8 metrics, RecTools", apart(steps.our_metrics), steps.rectools_metrics())


def first():
    row("first paper, script", apart(over_http, FIRST_PAPER), apart(experiments.first_script))


def second():
    row("second paper, script", apart(over_http, SECOND_PAPER), apart(experiments.second_script))


def signup():
    scripts = sorted(apart(experiments.signup_script) for _ in range(3))
    row("sign-up, script", apart(over_http, experiments.questionnaires()[1]), scripts[1])


def alone(work, timed):
    print(f"| {work} | {timed} | | | {timed.figure:,.6g} |", flush=True)


def slow_parts():
    for name in steps.SLOW_PARTS:
        alone(name, apart(steps.slow_part, name))


def large():
    jobs = "holdout", "signup"
    for job, timed in zip(jobs, growth.measured(growth.LARGE, jobs), strict=True):
        alone(f"one {job} repeat, 32 million ratings", timed)


def compiling():
    for protocol in "holdout", "signup":
        alone(f"compiling for {protocol}", small.compiling(protocol))


def workers():
    row("two workers, one", *(apart(over_http, FIRST_PAPER, n) for n in (2, 1)))


def share():
    served, bare = experiments.with_and_without_service(FIRST_PAPER)
    row("bare engine, service", bare, served)


def arithmetic():
    for name, rate in steps.arithmetic().items():
        print(f"{name}: {rate:.0f} GFLOP/s on one core")


if __name__ == "__main__":
    parts = als, sgd, top_n, metrics, first, second, signup, workers, share, slow_parts, large
    parts += compiling, arithmetic
    print(
        "| work, peer | ours | peer | ratio | each side's figure |\n| --- | --- | --- | --- | --- |"
    )
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
