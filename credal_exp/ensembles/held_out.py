"""Members of training rows from ensembles that never saw those rows."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from credal_exp.credal.arrays import BLOCK_VALUES, Bools, Ints, kernel
from credal_exp.credal.deciders import HeldOut
from credal_exp.credal.work import part_of_work
from credal_exp.ensembles.fitted import Features, FittedEnsemble, rows_of


def validation(
    fitted: FittedEnsemble, X: Features, y: Ints, groups: Ints | None = None
) -> Iterator[HeldOut]:
    """Yield the members of a validation set, whose rows together weigh 1."""
    for rows in fitted.row_blocks(len(y)):
        own = None if groups is None else groups[rows]
        with part_of_work(0):
            members = fitted.members(rows_of(X, rows))
        yield HeldOut.of(members, y[rows], 1 / max(len(y), 1), groups=own)


def out_of_bag(fitted: FittedEnsemble, X: Features, y: Ints, places: Ints) -> Iterator[HeldOut]:
    """Yield, for each row, the members whose bootstrap left it out. `places` say where the rows,
    or their originals, are among the rows that the members were fitted on.

    Every row gets a fifth of the ensemble, which tunes as well as all 37% do, and sooner. A row
    with fewer repeats its first ones.
    """
    unseen = _unseen(fitted, places.max() + 1)
    M = fitted.shape[0]
    n_members = min(math.ceil(np.count_nonzero(unseen) / len(unseen)), max(20, M // 5))
    chosen = _first_marked(unseen, n_members)[places]
    usable = np.flatnonzero(chosen[:, 0] >= 0)
    for block in fitted.row_blocks(len(usable)):
        rows = usable[block]
        members = fitted.chosen_members(rows_of(X, rows), chosen[rows])
        yield HeldOut.of(members, y[rows], share=n_members / M)


def joined(batches: Iterable[HeldOut]) -> Iterator[HeldOut]:
    """Yield the same rows in fewer batches. On a small table, a batch's fixed cost is most of its
    cost."""
    waiting: HeldOut | None = None
    for batch in batches:
        if waiting is None:
            waiting = batch
        elif (
            waiting.members.shape[1] == batch.members.shape[1]
            and waiting.members.size + batch.members.size <= BLOCK_VALUES
        ):
            arrays = map(np.concatenate, zip(waiting[:-1], batch[:-1], strict=True))
            waiting = HeldOut._make((*arrays, batch.share))
        else:
            yield waiting
            waiting = batch
    if waiting is not None:
        yield waiting


@kernel
def _first_marked(marks: Bools, count: int) -> Ints:
    """Return each row's first `count` marked columns, starting over if it has too few; −1 if it
    has none."""
    n, M = marks.shape
    chosen, found = np.full((n, count), -1, np.intp), np.empty(count + 1, np.intp)
    for i in range(n):
        total = m = 0
        while m < M and total < count:
            found[total] = m
            total += marks[i, m]
            m += 1
        for j in range(count if total else 0):
            chosen[i, j] = found[j] if j < total else chosen[i, j - total]
    return chosen


def _unseen(fitted: FittedEnsemble, n_rows: int) -> Bools:
    unseen = fitted.unseen(n_rows)
    if not unseen.any():
        raise ValueError("no row is out of bag: that needs bootstrap=True, and more than 1 sample")
    return unseen
