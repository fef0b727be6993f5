"""How rows hang together, which every split has to respect: in groups, as copies, and in time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from credal_exp.credal.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Dependence:
    """Rows with the same number in `groups`, or in `copies`, are never on both sides of a split.
    With `times`, all training rows come before all test rows. Each is (n,), or None."""

    groups: Ints | None = None
    copies: Ints | None = None
    times: Floats | None = None

    def part(self, rows: Ints) -> "Dependence":
        """Return the dependence of some of the rows."""
        return Dependence(*(None if each is None else each[rows] for each in vars(self).values()))

    @property
    def units(self) -> Ints | None:
        """What is drawn independently: the groups, or else the rows with their copies."""
        return self.copies if self.groups is None else self.groups

    def originals(self, n_rows: int) -> tuple[Ints, Ints]:
        """Return the rows that copy no earlier one, and the place among them of each row's."""
        if self.copies is None:
            return np.arange(n_rows), np.arange(n_rows)
        places = pd.factorize(self.copies)[0]
        return np.unique(places, return_index=True)[1], places

    def apart_from(self, test: Ints, train: Ints) -> Ints:
        """Return the training rows that may be learned from, if these test rows are scored."""
        for links in (self.groups, self.copies):
            if links is not None:
                train = train[~np.isin(links[train], links[test])]
        if self.times is not None and len(test):
            train = train[self.times[train] < self.times[test].min()]
        return train


def group_numbers(names: Any) -> Ints:
    """Return the number of each row's group. A row whose name is missing is a group by itself."""
    codes = pd.factorize(names, sort=True)[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    return np.asarray(codes)
