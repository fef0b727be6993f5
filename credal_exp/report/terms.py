"""What a report calls each built-in method and measure, and the line that explains it.

The keys are what users type, and what the CSV files hold. The labels are the paper's.
"""

from typing import NamedTuple


class Term(NamedTuple):
    """A name for tables and legends, and its meaning. A share is shown `in_per_cent`."""

    label: str
    meaning: str
    in_per_cent: bool = False


def _share(label: str, meaning: str) -> Term:
    return Term(label, meaning, in_per_cent=True)


OWN_METHOD = "A method of your own. The settings at the end of this page say where it is defined."

OWN_SET = "The credal set is one of your own."

IDEAS = {
    "member": Term(
        "member",
        "One classifier of the ensemble, such as one tree of a forest. For each row it gives a "
        "probability to each class.",
    ),
    "representative": Term(
        "representative",
        "The distribution p* that is nearest to all members' distributions, under some distance.",
    ),
    "credal set": Term(
        "credal set",
        "The distributions that stay plausible for a row: all mixtures of the representative and "
        "the members nearest to it.",
    ),
    "Bayes set": Term(
        "Bayes set", "The set of classes with the greatest expected utility under a distribution."
    ),
    "label noise": Term(
        "label noise",
        "That share of the training labels was made wrong on purpose. Test labels stay right.",
    ),
    "standard error": Term(
        "standard error",
        "How much a mean would vary on another sample of as many rows, or groups, from the same "
        "source. With a test file, that is another sample of test rows. Repeats do not shrink it.",
    ),
    "significant": Term(
        "significant",
        "Unlikely to be chance: p is below 0.05 in Wilcoxon's signed-rank test over the data "
        "sets, or on one data set in a paired t-test, after Holm's correction for the number of "
        "pairs.",
    ),
}

PREDICTORS = {
    "top": Term("Top class", "Always the one class that is most probable under the members' mean."),
    "tempered": Term(
        "Tempered",
        "NDC, after the members' mean is sharpened or flattened by a temperature, which is tuned.",
    ),
    "crf-tuned": Term(
        "CRF (tuned)",
        "The cautious random forest, with a tuned limit on how far a class may trail in a leaf and "
        "still get its vote.",
    ),
    "ncc": Term(
        "NCC",
        "The naive credal classifier: each class that no other beats in naive Bayes under every "
        "prior of a set. It uses no ensemble.",
    ),
    "lac": Term(
        "LAC",
        "The textbook conformal sets: each class whose mean probability reaches a threshold. They "
        "can be empty.",
    ),
    "ndc": Term(
        "NDC",
        "The non-deterministic classifier: the set of classes with the greatest expected utility "
        "under the members' mean probabilities.",
    ),
    "crf": Term(
        "CRF",
        "The cautious random forest: each tree votes for the classes that are about equally "
        "common in its leaf, and the set with the best support is predicted.",
    ),
    "ch0": Term(
        "CH0",
        "The convex hull of all members, with none dropped: it predicts each class that no other "
        "beats in every member. It is very cautious.",
    ),
    "calibrated": Term(
        "Calibrated",
        "The set with the greatest expected utility under a calibrated pool of forests, kernel "
        "machines and linear models. It is not the paper's, and task=predict uses it by default.",
    ),
    "calibrated-denoised": Term(
        "Calibrated (denoised)",
        "The calibrated pool, which here takes what it cannot explain for wrong training labels, "
        "and aims its sets at the true class.",
    ),
    "majority": Term("Majority", "Always the commonest class: what is scored with no learning."),
    "credal": Term("Credal", "The paper's predictor: a decision rule on each row's credal set."),
}

DISTANCES = {
    "sqe": Term("SQE", "the squared Euclidean distance"),
    "l1": Term("L1", "the L1 (Manhattan) distance"),
    "l2": Term("L2", "the Euclidean distance"),
    "kl": Term("KL", "the Kullback–Leibler divergence"),
    "pearson": Term("Pearson", "Pearson's chi-squared distance"),
    "inner_product": Term("Inner", "the inner product"),
    "kdiv": Term("KDiv", "the K divergence"),
    "topsoe": Term("Topsøe", "Topsøe's distance"),
    "js": Term("JS", "the Jensen–Shannon divergence"),
    "chebyshev": Term("Chebyshev", "Chebyshev's distance"),
}

RULES = {
    "ead": Term("Ead", "E-admissibility: each class that is best somewhere in the credal set"),
    "max": Term("Max", "Maximality: each class that no other beats throughout the credal set"),
    "interval_dominance": Term(
        "IntDom",
        "Interval dominance: each class whose best case in the credal set reaches every other's "
        "worst case",
    ),
    "gamma_maximin": Term(
        "Maximin", "Gamma-maximin: the class with the best worst case in the credal set"
    ),
    "gamma_maximax": Term(
        "Maximax", "Gamma-maximax: the class with the best best case in the credal set"
    ),
    "hurwicz": Term(
        "Hurwicz",
        "Hurwicz's rule: the class with the best blend of best and worst case in the credal set",
    ),
    "bayes": Term("Bayes", "The Bayes set of the representative"),
    "tempered": Term("Tempered", "The Bayes set of the representative at a tuned temperature"),
}
SETS = {
    "contamination": "The credal set spans all members, each drawn towards the representative.",
    "interval": "The credal set is widened to an interval of probabilities for each class.",
}

_ROBUST = (
    "{}, averaged over the representative and all members, where members that disagree on the "
    "best class count as 0, and by default so do all beyond them. It is low where they disagree."
)
_INFORMATION = (
    "high where the mutual information between the class and the member is low, that is, where "
    "the members agree."
)
SCORES = {
    "sm": Term(
        "SM",
        "The smallest margin: the gap between the representative's two greatest probabilities.",
    ),
    "cl": Term("CL", "The confidence level: the representative's greatest probability."),
    "entropy": Term("Entropy", "High where the entropy of the representative is low."),
    "robust_sm": Term(
        "Robust SM", _ROBUST.format("The gap between the two greatest probabilities")
    ),
    "robust_cl": Term("Robust CL", _ROBUST.format("The greatest probability")),
    "robust_entropy": Term("Robust entropy", _ROBUST.format("The entropy score")),
    "bald": Term("BALD", f"Bayesian active learning by disagreement: {_INFORMATION}"),
    "mutual_information": Term("Mutual information", f"A score that is {_INFORMATION}"),
    "vote_entropy": Term("Vote entropy", "High where the members vote for the same class."),
    "entropy_gap": Term(
        "Entropy gap",
        "The credal score: high where the greatest and the least entropy within the members' "
        "probability intervals are close.",
    ),
    "mean_entropy": Term("Mean's entropy", "High where the entropy of the members' mean is low."),
    "single_entropy": Term("Single entropy", "High where the entropy of one member alone is low."),
    "random": Term("Random", "The rows in random order. It gives no score, so none is drawn."),
    "unfamiliar": _share(
        "Unfamiliarity",
        "The share of held-out training rows that are more familiar than a row, chiefly by their "
        "distance to the nearest training rows.",
    ),
}

ENSEMBLES = {
    "forest": Term("Forest", "a random forest"),
    "calibrated": Term("Pool", "a calibrated pool of forests, kernel machines and linear models"),
    "extra_trees": Term("Extra trees", "a forest of extremely randomised trees"),
    "bagging": Term("Bagging", "a bag of decision trees"),
    "mc_dropout": Term("MC dropout", "a neural network with Monte Carlo dropout"),
    "bnn": Term("BNN", "a Bayesian neural network"),
    "deep": Term("Deep ensemble", "an ensemble of independently trained neural networks"),
    "relative_likelihood": Term(
        "Relative likelihood",
        "an ensemble of neural networks, each trained until it is nearly as likely as the best",
    ),
}

UTILITY = (
    "The mean utility of the sets: a right single class scores 100%, a pair that holds the true "
    "class {}%, a larger set less, and a set without the true class 0%."
)
MEASURES = {
    "u65": _share("u65", UTILITY.format(65)),
    "u80": _share("u80", UTILITY.format(80)),
    "discounted": _share("Discounted accuracy", UTILITY.format(50)),
    "credal_u65": _share("Credal u65", f"u65 of the rule on the credal set. {UTILITY.format(65)}"),
    "credal_u80": _share("Credal u80", f"u80 of the rule on the credal set. {UTILITY.format(80)}"),
    "held_out_u65": _share("Held-out u65", UTILITY.format(65)),
    "balanced_u65": _share(
        "Balanced u65", "The mean of each true class's u65, however rare it is."
    ),
    "log_loss": Term(
        "Log loss", "The mean of −ln of the true class's probability. Lower is better."
    ),
    "brier": Term(
        "Brier score", "The mean squared error of the probabilities, summed over the classes."
    ),
    "calibration_error": _share(
        "Calibration error",
        "How far the top class's probability is from how often it is right, in ten bins.",
    ),
    "auc": _share(
        "AUC",
        "How often a row of a class gives it more probability than a row of another class does, "
        "on average over the classes. Chance is 50%.",
    ),
    "width": Term("Width", "The mean gap between a class's upper and its lower probability."),
    "validity": _share(
        "Validity", "The share of rows whose credal set holds the true distribution."
    ),
    "class_validity": _share(
        "Class validity", "How often a class's true probability lies between its bounds."
    ),
    "coverage": _share("Coverage", "The share of rows whose set holds the true class."),
    "mean_size": Term("Mean set size", "The mean number of classes in a row's set."),
    "determinacy": _share("Determinacy", "The share of rows whose set has a single class."),
    "single_accuracy": _share("Accuracy of singles", "How often a set of one class is right."),
    "set_accuracy": _share(
        "Accuracy of sets", "How often a set of several classes holds the true class."
    ),
    "set_size": Term("Size of sets", "The mean number of classes in the sets that have several."),
    "ensemble_accuracy": _share(
        "Ensemble's accuracy", "How often the ensemble's most probable class is right."
    ),
    "ensemble_accuracy_on_sets": _share(
        "Ensemble's accuracy on sets",
        "How often the ensemble's most probable class is right, on the rows for which the "
        "predictor gave several classes.",
    ),
    "mean_cost": Term(
        "Mean cost", "What it cost to act on the class of least expected cost, per row."
    ),
    "no_learning_cost": Term(
        "Cost with no learning", "The mean cost of giving every row the one cheapest answer."
    ),
    "asked": _share("Asked", "The coverage that is asked for."),
    "importance": Term(
        "Importance",
        "What the log loss of held-out rows rises by when that one column is shuffled.",
    ),
    "alpha": Term(
        "α",
        "How much of the ensemble is dropped from the credal set, farthest members first: none at "
        "0, and all at 1. For contamination sets it stands for ε, which widens the set. A tempered "
        "predictor has the temperature 2 (1 − α).",
    ),
    "accuracy": _share("Accuracy", "How often the representative's most probable class is right."),
    "mean_accuracy": _share(
        "Mean accuracy", "The accuracy on the test rows, averaged over all batches of labelling."
    ),
    "aurc": _share(
        "AURC",
        "The area under the risk–coverage curve: the error rate among the accepted rows, averaged "
        "over every number of rejections. Lower is better.",
    ),
    "batch": Term("Batches labelled", "Each batch is the few least sure rows of the pool."),
    "rejections": Term("Rows rejected", "The least sure test rows are rejected first."),
    "threshold": Term(
        "Threshold",
        "The certainty score above which a row is accepted, or above which labelling stops.",
    ),
    "chosen_score": Term(
        "Chosen score", "The certainty score of the rows that are rejected or labelled just then."
    ),
    "used_budget": _share("Budget used", "The share of the pool that is labelled before the stop."),
    "acceptance_rate": _share("Acceptance rate", "The share of test rows that are not rejected."),
    "auroc": _share(
        "AUROC",
        "The area under the receiver operating characteristic: how often a score finds an "
        "unfamiliar row less sure than a familiar one. Chance is 50%.",
    ),
    "false_alarms": _share("False alarms", "The share of familiar rows that are flagged."),
    "detection_rate": _share("Detection rate", "The share of unfamiliar rows that are flagged."),
    "wanted": _share("Wanted", "The likelihood that a member aims at, relative to the best one's."),
    "reached": _share("Reached", "The relative likelihood at which its training stopped."),
    "agrees": _share("Agreement", "The share of members that the robust certainty score counts."),
    "helpfulness": Term(
        "Helpfulness", "How much more helpful than the fallback the answer is expected to be."
    ),
    "risk": Term("Risk", "How much riskier than the fallback the answer is expected to be."),
    "budget": Term("Budget", "The most expected risk that is allowed for each prompt."),
    "fallback_rate": _share("Fallback rate", "How often the safe fallback answer is given."),
    "prefers_best": _share(
        "Prefers the best", "How often a score ranks the answer that is marked best first."
    ),
    "chance": _share("Chance", "How often a random choice would do so."),
    "mean_rank": Term("Mean rank", "A method's place on each data set, averaged. The best is 1."),
    "friedman_p": Term(
        "Friedman's p", "The p-value of Friedman's test that all methods do equally well."
    ),
    "lead": Term("Lead", "By how much the first method is better, on average."),
    "wins": Term("Wins", "The number of data sets on which the first method is better."),
    "losses": Term("Losses", "The number on which it is worse."),
    "p": Term(
        "p",
        "The two-sided p-value of Wilcoxon's signed-rank test over the data sets, or on one data "
        "set of a paired t-test.",
    ),
    "p_holm": Term("Holm's p", "That p-value, with Holm's correction for the number of pairs."),
}
