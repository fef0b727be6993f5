"""Credal ensembling: representative distributions, credal sets and set-valued predictions.

The names load on first use, so that the command's `--help` need not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from credal_exp.credal.distances import representative as representative
    from credal_exp.credal.hulls import contamination_set as contamination_set
    from credal_exp.credal.hulls import hull_set as hull_set
    from credal_exp.credal.hulls import quantile_set as quantile_set
    from credal_exp.credal.intervals import interval_set as interval_set
    from credal_exp.credal.scores import certainty_score as certainty_score
    from credal_exp.credal.scores import robust_score as robust_score
    from credal_exp.credal.sets import CredalSet as CredalSet
    from credal_exp.credal.utilities import bayes_set as bayes_set
    from credal_exp.ensembles.forest.estimator import Forest as Forest
    from credal_exp.models.baselines import CautiousForest as CautiousForest
    from credal_exp.models.baselines import NDCClassifier as NDCClassifier
    from credal_exp.models.calibrated import CalibratedSetClassifier as CalibratedSetClassifier
    from credal_exp.models.credal import CredalClassifier as CredalClassifier
    from credal_exp.models.saved.files import load_model as load_model
    from credal_exp.models.saved.files import save_model as save_model
    from credal_exp.models.scorers import u65_scorer as u65_scorer
    from credal_exp.models.scorers import u80_scorer as u80_scorer
    from credal_exp.run.stored import load_run as load_run
    from credal_exp.safety.program import choose_answers as choose_answers

_HOMES = {
    "CalibratedSetClassifier": "models.calibrated",
    "CautiousForest": "models.baselines",
    "CredalClassifier": "models.credal",
    "CredalSet": "credal.sets",
    "Forest": "ensembles.forest.estimator",
    "NDCClassifier": "models.baselines",
    "bayes_set": "credal.utilities",
    "certainty_score": "credal.scores",
    "choose_answers": "safety.program",
    "contamination_set": "credal.hulls",
    "hull_set": "credal.hulls",
    "interval_set": "credal.intervals",
    "load_model": "models.saved.files",
    "load_run": "run.stored",
    "quantile_set": "credal.hulls",
    "representative": "credal.distances",
    "robust_score": "credal.scores",
    "save_model": "models.saved.files",
    "u65_scorer": "models.scorers",
    "u80_scorer": "models.scorers",
}
__all__ = list(_HOMES)

# These need PyTorch or matplotlib, so `import *` leaves them out.
_HOMES |= {"draw_members": "ensembles.neural.drawing", "plot_simplex": "report.pages.simplex"}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("credal-exp")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
