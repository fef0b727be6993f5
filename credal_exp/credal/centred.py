"""Members with their representative: what every rule and every score starts from."""

from dataclasses import dataclass
from functools import cached_property

from credal_exp.credal.arrays import Floats
from credal_exp.credal.distances import Distance, average
from credal_exp.credal.hulls import Hull, lined_up


@dataclass(frozen=True, eq=False)
class CentredMembers:
    """The (n, M, K) members of some rows, under a distance. Each part is computed on first use."""

    members: Floats
    distance: Distance
    weights: Floats | None = None

    @property
    def centre(self) -> Floats:
        """p*, as (n, K)."""
        return self._located[0]

    @property
    def distances(self) -> Floats:
        """d(p*, member), as (n, M)."""
        return self._located[1]

    @cached_property
    def mean(self) -> Floats:
        """The members' mean, as (n, K)."""
        return average(self.members)

    @cached_property
    def hull(self) -> Hull:
        """The hull of p* and all members, nearest first (30), from which every set is cut."""
        return Hull(lined_up(self.centre, self.members, self.distances), self.mean)

    @cached_property
    def _located(self) -> tuple[Floats, Floats]:
        return self.distance.locate(self.members, self.weights)
