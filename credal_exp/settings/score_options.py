"""The options of tasks that compare certainty scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from credal_exp.credal.agreement import AGREEING
from credal_exp.credal.checks import check_choice
from credal_exp.credal.scores import SCORES, FunctionScore, Robust, Score
from credal_exp.options import OneOrMore, Options, listed, one_of, option
from credal_exp.settings.methods import named
from credal_exp.settings.own_methods import MethodName, is_own, load


class ScoreOptions(Options):
    """What the scores take."""

    scores: OneOrMore[MethodName] = option(
        ["sm", "cl", "robust_sm", "robust_cl"],
        f"the certainty scores to compare: {listed(SCORES)}, module:function; "
        "in task=ood also unfamiliar",
    )
    agreeing: Annotated[str, one_of("value of agreeing", AGREEING)] = option(
        "nearest", "the members that a robust score counts: nearest (the paper), all (the slides)"
    )

    def chosen_scores(self) -> dict[str, Score]:
        """Return the scores by name."""
        return {name: self.score_of(method) for name, method in named(self.scores).items()}

    def score_of(self, method: MethodName, others: Sequence[str] = ()) -> Score:
        """Return one score. A message also offers the names of `others`, which the task knows."""
        if is_own(method):
            return FunctionScore(load("task.scores", method))
        score = SCORES[check_choice("score", str(method), [*SCORES, *others])]
        return replace(score, agreeing=self.agreeing) if isinstance(score, Robust) else score
