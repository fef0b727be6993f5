"""Other libraries' classifiers at their defaults, on one thread, for `task.extra`.

They need the `bench` extra. The command takes the Bayes sets of their probabilities.
"""

from credal_exp import Forest


def random_forest():
    """scikit-learn's default forest, tree for tree. Its Bayes sets are NDC with leaves of 1."""
    return Forest(min_samples_leaf=1)


def lightgbm():
    from lightgbm import LGBMClassifier

    return LGBMClassifier(n_jobs=1, verbose=-1)


def catboost():
    from catboost import CatBoostClassifier

    return CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
