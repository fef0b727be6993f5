"""Numbers and lists in the sentences that users read."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

MOST_LISTED = 12


def count_of(count: int, noun: str) -> str:
    """Return "1 row", "1,200 rows" or "3 classes"."""
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def and_list(items: Iterable[str]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def with_counts(counts: Mapping[str, Any], most: int | None = MOST_LISTED) -> str:
    """Return the first names, each with its count or other text in brackets."""
    pairs = list(counts.items())[:most]
    shown = [f"{name} ({n if isinstance(n, str) else format(n, ',')})" for name, n in pairs]
    rest = len(counts) - len(pairs)
    return ", ".join([*shown, f"and {rest:,} more"] if rest else shown)


def printable(text: str) -> str:
    """Return text with its control characters spelled out, so that no terminal obeys them."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)
