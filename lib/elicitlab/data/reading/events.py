"""Types of event, and ratings in words. The option `events` gives each a number, or drops it."""

import re
from collections import Counter

import polars as pl

from elicitlab.data.dataset import Feedback
from elicitlab.data.reading import values
from elicitlab.data.reading.columns import key
from elicitlab.data.reading.options import ReadOptions
from elicitlab.data.reading.table import Table
from elicitlab.errors import Refusal

_MOST_TYPES = 50
_NAME = (
    r"(user)?(event|action|behaviou?r|interaction|activity|reaction|feedback|engagement|signal)"
    r"(type|name|kind)?|type|kind|verb|(order)?status"
)
_NEGATIVE = (
    r"\b(dis(like|miss)|un(like|follow|subscribe|fav|save)|down ?vot|thumbs? ?down|skip|remov|delet"
    r"|cancel|refund|reject|not ?interest|(hated?|hide|hidden|(block|return)(ed)?|reported|bad|poor"
    r"|negative|nope)\b)|^(not |((swiped?|vote) )?(no|down|left)$)|👎"
)
_VERDICTS = {
    1.0: r"yes|(lik|lov)ed?|(thumbs? ?)?up( ?voted?)?|good|great|positive|👍",
    0.5: r"neutral|meh|ok(ay)?|maybe",
    0.0: rf".*({_NEGATIVE}).*",
}
_STARS = r"(★+)☆*|(\d+(?:[.,]\d+)?) ?(?:stars?|(?:/|out of|of) ?\d+(?: stars)?)"
_USUAL = r"view|click|cart|purchase|buy|play|watch|^(pv|fav|transaction)$"


def find_column(table: Table, free: list[int], options: ReadOptions) -> int | None:
    """The column of a few types: those in the option, else negative ones, else any."""

    def merit(i: int) -> tuple[bool, bool, bool]:
        types = table.samples[i].str.to_lowercase().unique()
        if len(types) > _MOST_TYPES or (values.numbers(types).count() and not options.events):
            return False, False, False
        # A flag such as `verified` says yes and no, too.
        words = [word for word in types if word not in ("yes", "no") and len(word) < 30]
        known = sum(_rating(word) is not None or bool(re.search(_USUAL, word)) for word in words)
        fits = bool(re.fullmatch(_NAME, key(table.names[i]))) or 2 * known > len(types)
        fits = fits or "dislike" in words
        listed = types.is_in(list(options.weights)).any() and (fits or len(types) > 1)
        return listed, fits and 0 in map(_rating, types), fits

    best = max(free, key=merit, default=None)
    return best if best is not None and any(merit(best)) else None


def are_verdicts(cells: pl.Series) -> bool:
    return all(_rating(word) is not None for word in cells.unique())


class Events:
    """The types in the column `name`, in lower case, counted as the rows go by.

    `values_name` is that of the column of ratings or counts. It is the same if ratings are words.
    """

    def __init__(self, name: str, values_name: str | None, options: ReadOptions) -> None:
        self.name, self.weights, self.options = name, options.weights, options
        self.are_ratings, self.give_values = name == values_name, values_name in (name, None)
        self.counts: Counter[str] = Counter()

    def weight(self, batch: pl.DataFrame) -> pl.Series:
        """Each row's: null to drop it, and 1 if the option does not name its type."""
        written = batch["event"].unique()
        plain = pl.select(values.tidy(pl.lit(written)).str.to_lowercase().str.head(100))[:, 0]
        types = batch["event"].replace(written, plain.replace("", "empty"))
        types = types.set(batch["fault"].is_not_null() | (batch["event"] == self.name), None)
        self.counts.update(dict(types.drop_nulls().value_counts().rows()))
        return types.replace_strict(self.weights, default=1.0, return_dtype=pl.Float64)

    @property
    def commonest(self) -> dict[str, int]:
        return dict(sorted(self.counts.items(), key=lambda pair: (-pair[1], pair))[:_MOST_TYPES])

    def feedback(self) -> Feedback:
        """Where they `give_values`: ratings if they are verdicts or some is negative."""
        kept = {word: n for word in self.counts if (n := self.weights.get(word)) is not None}
        verdicts = set(map(_rating, kept))
        rated = len(kept) > 1 and (None not in verdicts or values.names_ratings(self.name))
        rated = rated or min(kept.values(), default=0) < 0 or bool(self.options.scale)
        feedback = self.options.feedback or ("explicit" if rated else "implicit")
        low, high = self.options.scale or (0 if feedback == "implicit" else -1e19, 1e19)
        if not all(low <= number <= high for number in kept.values()):
            raise Refusal("events gives a negative count, or one off the scale", field="events")
        return feedback

    def check(self, feedback: Feedback) -> None:
        """Refuse a type that needs a number. Beside ratings none does: they have their own sign."""
        if self.weights and (unnamed := self.counts.keys() - self.weights):
            cause = f"events does not name {min(unnamed)!r}"
        elif self.weights:
            return
        elif self.are_ratings or (self.give_values and feedback == "explicit"):
            cause = "the ratings are words"
        elif feedback == "implicit" and 0 in map(_rating, self.counts):
            cause = "some types of event are negative"
        else:
            return
        found = ", ".join(f"{word!r} ({count:,})" for word, count in self.commonest.items())
        other = "rating_column" if self.are_ratings else "event_column"
        raise Refusal(
            f"{cause}: column {self.name[:40]!r} has {found}. If it is the wrong column, set "
            f"{other} to another, or to none. Else give each a number or drop it, as in "
            f"events={self._ready_option()}",
            field="events",
        )

    def _ready_option(self) -> str:
        """Verdicts get their rating. Among other types, the negative are dropped."""
        ready = {word: _rating(word) for word in self.commonest}
        nothing = ("empty", *values.NULLS, *values.NULL_WORDS)
        if not self.give_values or any(n is None and w not in nothing for w, n in ready.items()):
            ready = {word: None if rating == 0 else 1 for word, rating in ready.items()}
        ready = {word: self.weights.get(word, number) for word, number in ready.items()}
        return ",".join(f"{w}={'drop' if n is None else f'{n:g}'}" for w, n in ready.items())


def _rating(word: str) -> float | None:
    """What a verdict is worth.

    >>> [_rating(word) for word in ("Like", "thumbs_down", "4.5 stars", "★★☆", "view")]
    [1.0, 0.0, 4.5, 2, None]
    """
    word = re.sub(r"[\s_:-]+", " ", word[:100].lower())
    if stars := re.fullmatch(_STARS, word):
        return len(stars[1]) if stars[1] else float(stars[2].replace(",", "."))
    return next((rating for rating, words in _VERDICTS.items() if re.fullmatch(words, word)), None)
