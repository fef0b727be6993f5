"""What the options of every ensemble have in common."""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from credal_exp.data.limits import LIMITS
from credal_exp.ensembles.kinds import Ensemble
from credal_exp.options import Count, Options

Members = Annotated[Count, Field(le=LIMITS["members"])]
Share = Annotated[float, Field(gt=0, le=1)]


class EnsembleOptions(Options):
    """Any ensemble. The first line of its docstring is its help."""

    name: str

    @property
    def title(self) -> str:
        """Its name in the output."""
        return self.name


class TableEnsemble(EnsembleOptions):
    """An ensemble for tables."""

    @abstractmethod
    def build(self, seed: int, n_jobs: int | None = None) -> Ensemble:
        """Return the unfitted ensemble."""

    def example(self) -> Ensemble:
        """Return an unfitted ensemble, to see what kind it is."""
        return self.build(0)
