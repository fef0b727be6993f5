"""The linear program (slides, 12 and 13)."""

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Bools, Floats, map_row_blocks
from credal_exp.credal.ties import TIE, is_best


def choose_answers(helpfulness: ArrayLike, risk: ArrayLike, budget: ArrayLike) -> Floats:
    """Return the most helpful distribution over answers whose expected risk is within a budget.

    It mixes at most two answers. Of equally helpful distributions, the least risky is taken.

    Parameters
    ----------
    helpfulness, risk : array of shape (n, A)
        For each of n prompts, the scores of A answers, of which the safe fallback is one. Both
        are NaN where a prompt has fewer answers.
    budget : float, or array of shape (n,)
        The greatest expected risk that is allowed.

    Returns
    -------
    array of shape (n, A)
        The probability of giving each answer.

    Raises
    ------
    ValueError
        If all of a prompt's answers exceed the budget.

    References
    ----------
    V.-L. Nguyen's lecture slides, Uncertainty reasoning and machine learning: the linear
    program (12, 13).

    Examples
    --------
    >>> choose_answers(helpfulness=[[0, 0.9, 0.3]], risk=[[0, 0.4, 0.2]], budget=0.1)
    array([[0.75, 0.25, 0.  ]])
    """
    gain, danger = np.asarray(helpfulness, dtype=float), np.asarray(risk, dtype=float)
    if gain.ndim != 2 or gain.shape != danger.shape or not gain.shape[1]:
        shapes = f"{gain.shape} and {danger.shape}"
        raise ValueError(f"helpfulness and risk must both be (prompts, answers), not {shapes}")
    absent = np.isnan(gain) & np.isnan(danger)
    if (broken := ~absent & ~np.isfinite(gain + danger)).any():
        prompt, answer = np.argwhere(broken)[0]
        raise ValueError(f"prompt {prompt}, answer {answer}: its two scores must both be finite")
    limit = np.broadcast_to(np.asarray(budget, dtype=float), len(gain))
    least = np.where(absent, np.inf, danger).min(axis=1)
    if (beyond := ~(least <= limit + TIE)).any():
        prompt = beyond.argmax()
        raise ValueError(
            f"prompt {prompt}: nothing meets the budget {limit[prompt]:g}, since the least risky "
            f"answer has a risk of {least[prompt]:g}"
        )

    def block(rows: slice) -> Floats:
        return _best_mixtures(gain[rows], danger[rows], limit[rows, None])

    return map_row_blocks(block, len(gain), gain.shape[1])


def _best_mixtures(gain: Floats, risk: Floats, limit: Floats) -> Floats:
    """With one constraint, the best is an answer within the budget, or a safe answer mixed with a
    bold one so as to spend the budget exactly. Each of those is improved in turn, until no answer
    lies above the line between them."""
    rows = np.arange(len(gain))[:, None]
    is_within, is_bold = risk <= limit + TIE, risk > limit + TIE
    best_within = is_best(np.where(is_within, gain, -np.inf))
    safe = np.where(best_within, risk, np.inf).argmin(axis=1, keepdims=True)
    bold, value, share = safe, gain[rows, safe], np.zeros(safe.shape)
    while True:
        slopes = _ratio(gain - gain[rows, safe], risk - risk[rows, safe], is_bold, -np.inf)
        steepest = slopes.argmax(axis=1, keepdims=True)
        is_mixable = (risk <= limit) & is_bold[rows, steepest]
        shares = _ratio(limit - risk, risk[rows, steepest] - risk, is_mixable, 0)
        values = np.where(is_mixable, gain + shares * (gain[rows, steepest] - gain), -np.inf)
        partner = values.argmax(axis=1, keepdims=True)
        if not (is_better := values[rows, partner] > value + TIE).any():
            break
        found = partner, steepest, values[rows, partner], shares[rows, partner]
        safe, bold, value, share = (
            np.where(is_better, new, old)
            for new, old in zip(found, (safe, bold, value, share), strict=True)
        )
    p = np.zeros(gain.shape)
    p[rows, bold] = share
    p[rows, safe] = 1 - share
    return p


def _ratio(above: Floats, below: Floats, where: Bools, elsewhere: float) -> Floats:
    return np.divide(above, below, np.full(where.shape, float(elsewhere)), where=where)
