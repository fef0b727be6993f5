"""A user's ensemble: anything that the estimators take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from credal_exp.credal.arrays import Bools, Floats, Ints
from credal_exp.ensembles.bagged import MEMBERS, Bagged
from credal_exp.ensembles.fitted import Features, FittedEnsemble
from credal_exp.ensembles.fitting import fit_ensemble
from credal_exp.ensembles.kinds import Ensemble, as_ensemble
from credal_exp.options import option
from credal_exp.settings.ensembles import Members, TableEnsemble
from credal_exp.settings.methods import check_fittable
from credal_exp.settings.own_methods import TARGET, OwnMethod, load, names_of


class OwnEnsembleOptions(TableEnsemble):
    """Your own. Any other ensemble.KEY is an argument of your class or function."""

    model_config = ConfigDict(extra="allow")

    members: Annotated[Members, Field(ge=2)] = option(
        MEMBERS, "how many copies of a single classifier are bagged"
    )

    @property
    def title(self) -> str:
        return names_of(self.name)[0]

    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        is_bagged = isinstance(self.example(), Bagged)
        return OwnEnsemble(self._make, seed, self.members if is_bagged else MEMBERS)

    def example(self) -> Ensemble:
        return OwnEnsemble(self._make, 0, MEMBERS).fresh()

    @cached_property
    def _make(self) -> OwnMethod:
        arguments = self.read(*self.model_extra or ())
        return load("ensemble", {**arguments, TARGET: self.name}, is_factory=True)


@dataclass(frozen=True)
class OwnEnsemble:
    """An ensemble that the user's code makes anew for each fit."""

    make: OwnMethod
    seed: int
    n_bagged: int

    def fresh(self) -> Ensemble:
        """Return a new, unfitted ensemble."""
        with self.make.blamed():
            given = self.make()
            check_fittable(given)
            return as_ensemble(given, self.seed, self.n_bagged)

    def grow(self, X: Features, y: Ints, classes: NDArray[Any]) -> FittedEnsemble:
        """Return the members for the labels `classes[y]`."""
        with self.make.blamed():
            return _Blamed(fit_ensemble(self.fresh(), X.copy(), y, classes), self.make)


@dataclass(frozen=True, eq=False)
class _Blamed(FittedEnsemble):
    ensemble: FittedEnsemble
    method: OwnMethod

    @property
    def shape(self) -> tuple[int, int]:
        return self.ensemble.shape

    def members(self, X: Features) -> Floats:
        with self.method.blamed():
            return self.ensemble.members(X.copy())

    def counts(self, X: Features) -> Floats:
        with self.method.blamed():
            return self.ensemble.counts(X.copy())

    def unseen(self, n_rows: int) -> Bools:
        return self.ensemble.unseen(n_rows)
