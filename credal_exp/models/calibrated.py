"""The classifier with the best sets: the Bayes set, or conformal sets, of the calibrated pool."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from credal_exp.credal.arrays import Features, Ints
from credal_exp.credal.checks import check_fraction
from credal_exp.credal.conformal import check_coverage
from credal_exp.credal.costs import CostLike, as_costs
from credal_exp.credal.deciders import Decider, UnfittedDecider
from credal_exp.credal.utilities import Utility, rewards
from credal_exp.ensembles.interface import Abilities, Ensemble, FittedEnsemble
from credal_exp.ensembles.pool.ensemble import TREES, Pool
from credal_exp.ensembles.training import Training
from credal_exp.models.base import SetClassifier
from credal_exp.models.predictors import calibrated_decider
from credal_exp.splitting import CALIBRATION_SHARE, INDEPENDENT, Dependence, Splits


@dataclass(eq=False, repr=False)
class CalibratedSetClassifier(Ensemble, SetClassifier):
    """Set-valued predictions from a calibrated pool of forests, kernel machines and linear models.

    A model of words joins them if a data frame has text, and boosted trees do if held-out rows show
    a gain. The learners' forecasts are joined by a weighted geometric mean. The weights and a bias
    for each class are fitted by likelihood, on forecasts for rows that the learners never saw. Each
    of 40 members shares out the weights anew, and their mean is the pool's probability. A row's set
    has the greatest expected utility under that.

    Parameters
    ----------
    n_estimators : int, default 100
        The number of trees in each of the five forests.
    utility : str or callable, default "u65"
        What the sets aim at, as in `bayes_set`, unless there is a `coverage`.
    denoise : bool, default False
        Whether to estimate the share of wrong training labels, and aim the Bayes sets at the true
        class. Use it only if you know that labels are wrong: a weak signal looks the same.
        Probabilities, costs and coverage are always about the label as it is recorded.
    cost : array of shape (K, K), optional
        `cost[true, predicted]`, in the order of `classes_`, or a data frame labelled with them.
        `predict` then gives the class of least expected cost, and each set holds that class.
    coverage : float, optional
        Replaces the Bayes sets by split conformal sets, so that a new row's set holds its class
        with at least this probability, if it is exchangeable with the rows of `fit`.
    coverage_by : {"all", "class"}, default "all"
        With "class", the guarantee holds for each class. A class with too few calibration rows is
        in every set.
    calibration_size : float, default 0.25
        The share of rows that `coverage` keeps from the pool.
    copies : {"apart", "natural"}, optional
        Whether equal rows are copies, which no inner split separates, or will come again in new
        rows. By default they are copies, unless chance explains them.
    n_jobs : int, optional
        The number of threads that fit and predict; -1 is all cores. It changes no result.
    ordered : list or bool, optional
        The classes as grades, from the lowest to the highest, or True if they are numbers. Every
        set is then a range.
    numeric, categorical, text, dayfirst, decimal : optional
        How a data frame is read, as in the command: the columns to keep and read as numbers or
        dates, as categories, and by their words; the order of dates; and "point" or "comma".
    random_state : int, optional
        Seeds the forests and the splits.

    Attributes
    ----------
    classes_ : array of shape (K,)
        The labels, in the order of the columns of sets and probabilities.
    left_out_ : list
        The columns of a data frame that it took for identifiers.
    held_out_scores_ : dict
        The "u65", "coverage" and "mean_size" of so many "rows" of training that were held out, and
        with costs their "mean_cost".
    noise_rate_ : float
        The share of training labels that it takes to be wrong, which is 0 without `denoise`.

    References
    ----------
    The pool is this package's own: `docs/beyond.md` describes and measures it. Its sets are those
    of equation (6) in Nguyen, Zhang and Destercke (2025), Credal ensembling in multi-class
    classification.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CalibratedSetClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.predict_set([[5.0, 3.4, 1.5, 0.2]])
    array([[ True, False, False]])
    >>> model.unfamiliarity([[50.0, 34.0, 15.0, 2.0]])  # in millimetres, by mistake
    array([1.])
    """

    n_estimators: int = TREES
    utility: Utility = "u65"
    _: KW_ONLY
    denoise: bool = False
    cost: CostLike = None
    coverage: float | None = None
    coverage_by: str = "all"
    calibration_size: float = CALIBRATION_SHARE
    copies: str | None = None
    n_jobs: int | None = None

    @property
    def noise_rate_(self) -> float:
        check_is_fitted(self, "model_")
        return self.model_.findings().get("noise_rate", 0.0)

    @property
    def abilities(self) -> Abilities:
        return self._ensemble().abilities

    def grow(
        self, X: Features, y: Ints, classes: NDArray[Any], dependence: Dependence = INDEPENDENT
    ) -> FittedEnsemble:
        return self._ensemble().grow(X, y, classes, dependence)

    def _ensemble(self) -> Pool:
        return Pool(self.n_estimators, self.denoise, self.n_jobs, self.random_state)

    def _splits(self) -> Splits:
        share = check_fraction("calibration_size", self.calibration_size)
        return Splits(random_state=self.random_state, calibration_share=share)

    def _predictor(self, training: Training) -> Decider | UnfittedDecider:
        rewards(self.utility, len(self.classes_))
        check_coverage(self.coverage, self.coverage_by)
        costs = as_costs(self.cost, self.classes_)
        return calibrated_decider(self.utility, costs, self.coverage, self.coverage_by)
