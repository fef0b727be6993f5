"""What a task is."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import pandas as pd
from pydantic import AfterValidator

from credal_exp.cache import Arrays
from credal_exp.credal.costs import Costs
from credal_exp.credal.nested import SETS, NestedSets
from credal_exp.credal.sets import TIE_RULES
from credal_exp.run.units import Unit
from credal_exp.tasks.options import Fraction, OneOrMore, OpenFraction, Options, one_of
from credal_exp.tasks.settings import Settings

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Plan:
    """Units of work, and the way from their results to the run's CSV files.

    `inputs` describe the data for `run.json`, and `notes` are for the user. A plan that is
    `solo` runs in the command's own process, and its units are not cached.
    """

    units: Sequence[Unit]
    summarise: Callable[[list[Arrays]], Tables]
    inputs: Sequence[dict[str, Any]]
    notes: Sequence[str] = ()
    solo: bool = False


class Task(Options):
    """A protocol and its options."""

    name: str

    @abstractmethod
    def plan(self, settings: Settings) -> Plan:
        """Load the data, raise for whatever is wrong, and say what there is to compute."""


class CredalTask(Task):
    """A task that makes set-valued predictions from credal sets."""

    set: OneOrMore[Annotated[str, one_of("set", SETS)]]
    ties: Annotated[str, one_of("tie rule", TIE_RULES)]
    floor: OpenFraction
    optimism: Fraction
    alphas: Annotated[OneOrMore[Fraction], AfterValidator(lambda levels: tuple(sorted(levels)))]

    def predictors(self, settings: Settings, cost: Costs | None = None) -> dict[str, NestedSets]:
        """Return each distance with each rule and kind of set, by name: `kl-ead`, for example."""
        return {
            f"{name}-{rule}-{kind}".removesuffix("-quantile"): NestedSets(
                distance, kind, rule, self.ties, cost, optimism=self.optimism
            )
            for name, distance in settings.distances(self.floor).items()
            for rule in settings.rule
            for kind in self.set
        }
