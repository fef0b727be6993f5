"""Published results, in per cent, to set ours beside."""

from typing import Any

import pandas as pd

from credal_exp.credal.deciders import PAPER_GRID
from credal_exp.run.stored import result_settings

# What the published table was computed with, besides its data and its noise rates.
_SETTING = {
    "seed": 42,
    "noise_model": "uniform",
    "ensemble.name": "forest",
    "ensemble.n_estimators": 100,
    "ensemble.min_samples_leaf": 5,
    "ensemble.max_depth": None,
    "ensemble.max_features": "sqrt",
    "ensemble.criterion": "gini",
    "ensemble.bootstrap": True,
    "ensemble.class_weight": None,
    "task.stratify": False,
    "task.folds": 10,
    "task.repeats": 1,
    "task.utility": "u65",
    "task.ties": "break",
    "task.floor": 1e-10,
    "task.alphas": list(PAPER_GRID),
}

# Table 1 of Nguyen, Zhang and Destercke (2025), doi:10.1007/s10994-024-06703-y.
_PREDICTORS = ("ndc", "crf", "ch0", "sqe-ead", "l1-ead", "kl-ead")
_TABLE1 = {
    0.0: {
        "wine": (96.35, 95.10, 58.12, 97.57, 97.38, 97.78),
        "seeds": (91.07, 90.33, 75.28, 91.45, 91.26, 91.98),
        "glass": (76.44, 75.45, 35.75, 76.56, 75.92, 75.52),
        "ecoli": (85.51, 84.46, 43.60, 86.07, 85.81, 87.10),
        "dermatology": (97.18, 96.19, 51.74, 97.05, 97.22, 98.34),
        "libras": (76.58, 73.45, 14.60, 73.35, 75.24, 79.19),
        "forest": (88.62, 89.00, 56.35, 89.05, 89.09, 88.69),
        "balance_scale": (85.94, 85.46, 61.45, 86.71, 86.70, 85.32),
        "vehicle": (78.93, 79.05, 46.18, 77.13, 78.06, 78.00),
        "vowel": (86.63, 82.68, 17.75, 86.35, 87.65, 92.12),
        "wine_quality": (68.66, 67.35, 36.53, 68.32, 68.39, 68.30),
        "segment": (97.17, 96.73, 71.00, 97.12, 96.99, 97.62),
    },
    0.25: {
        "wine": (91.54, 85.24, 47.18, 95.15, 94.30, 95.07),
        "seeds": (88.76, 84.25, 49.52, 89.29, 88.96, 89.46),
        "glass": (74.05, 70.96, 26.02, 72.16, 73.40, 73.01),
        "ecoli": (83.45, 82.92, 24.84, 84.06, 83.74, 84.71),
        "dermatology": (95.82, 95.52, 32.72, 96.68, 97.22, 96.91),
        "libras": (67.77, 66.25, 11.46, 64.59, 69.37, 72.86),
        "forest": (87.76, 85.97, 36.94, 87.70, 87.61, 88.11),
        "balance_scale": (81.15, 77.92, 49.27, 83.64, 83.51, 82.08),
        "vehicle": (76.50, 74.50, 36.55, 75.64, 76.41, 75.05),
        "vowel": (81.44, 79.45, 14.53, 79.81, 83.27, 85.76),
        "wine_quality": (66.57, 65.29, 25.27, 65.57, 66.37, 66.87),
        "segment": (96.65, 96.22, 26.71, 97.08, 97.06, 97.13),
    },
}

# Bayesian networks in V.-L. Nguyen's slides "Uncertainty reasoning and machine learning: a few
# applications", after Tran et al. (2025): accuracy, u65 and u80.
SLIDES = {
    "fashion_mnist": {
        "sqe": (93.07, 93.38, 94.41),
        "l1": (93.11, 93.31, 94.39),
        "kl": (93.08, 93.26, 94.27),
    },
    "cifar10": {
        "sqe": (90.04, 90.47, 91.77),
        "l1": (90.10, 90.51, 91.76),
        "kl": (90.14, 90.46, 91.76),
    },
}


def is_papers_setting(config: dict[str, Any]) -> bool:
    """Return whether a run of `task=setvalued` differs from Table 1 only in what it includes."""
    ours = result_settings(config)
    return "cv" in ours["task.tuning"] and all(ours.get(k, v) == v for k, v in _SETTING.items())


def table1() -> pd.DataFrame:
    """Return the published u65 of each data set, noise rate and predictor, as a fraction."""
    rows = [
        (dataset, noise, predictor, u65 / 100)
        for noise, table in _TABLE1.items()
        for dataset, scores in table.items()
        for predictor, u65 in zip(_PREDICTORS, scores, strict=True)
    ]
    return pd.DataFrame(rows, columns=["dataset", "noise", "predictor", "published"])
