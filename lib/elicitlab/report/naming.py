"""What a report's file is called."""

import re

from elicitlab.results import Results

_LONGEST_NAME = 40


def file_name(results: Results, suffix: str) -> str:
    """Such as `elicitlab-ml-100k-2026-03-01-exp_3f9a.html`: safe in a path and in a header."""
    parts = [results.spec["dataset"][:_LONGEST_NAME]]
    if origin := results.origin:
        parts = [origin.dataset_name[:_LONGEST_NAME], f"{origin.created_at:%Y-%m-%d}", origin.id]
    words = re.findall(r"\w+", " ".join(parts), re.ASCII)
    return "-".join(["elicitlab", *words]) + "." + suffix.removeprefix(".")
