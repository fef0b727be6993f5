"""Labels and categories that may be one value typed in two ways, or two, like "Aa" and "aa"."""

from collections.abc import Iterator, Sequence
from itertools import islice

from credal_exp.data.features import Feature, plain_spelling

MOST_COLUMNS = 3
HOW = "differ only in letter case, spacing or a full stop"


def look_alikes(classes: Sequence[str], features: Sequence[Feature]) -> Iterator[str]:
    """Yield a sentence for the labels, and for the first few columns, that have such a pair."""
    if pair := _first_pair(classes):
        yield f"The labels {pair} {HOW}, and are separate classes."
    pairs = ((f.name, pair) for f in features if (pair := _first_pair(f.categories)))
    for name, pair in islice(pairs, MOST_COLUMNS):
        yield f"In column {name!r}, {pair} {HOW}, and are separate categories."


def _first_pair(names: Sequence[str]) -> str | None:
    seen: dict[str, str] = {}
    for name in names:
        plain = plain_spelling(name)
        if seen.setdefault(plain, name) != name:
            return f"{seen[plain]!r} and {name!r}"
    return None
