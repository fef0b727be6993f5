"""The linear program (slides, 12 and 13)."""

import numpy as np
from numpy.typing import ArrayLike

from credal_exp.credal.arrays import Floats, map_row_blocks
from credal_exp.credal.ties import TIE, is_best


def choose_answers(helpfulness: ArrayLike, risk: ArrayLike, budget: ArrayLike) -> Floats:
    """Return (n, A) distributions over answers: the most helpful whose expected risk is in budget.

    `helpfulness` and `risk` are (n, A), with NaN in both where a prompt has fewer answers. The
    fallback is a column like any other. `budget` is a number, or one for each prompt. A
    distribution mixes at most two answers, and of equally helpful ones the least risky is taken.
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
        return _best_mixtures(gain[rows], danger[rows], limit[rows, None, None])

    return map_row_blocks(block, len(gain), gain.shape[1] ** 2)


def _best_mixtures(gain: Floats, risk: Floats, limit: Floats) -> Floats:
    """With one constraint, a vertex is an answer within the budget, or such an answer mixed with
    one beyond it so as to spend the budget exactly. Try them all."""
    n, A = gain.shape
    safe, bold = risk[:, :, None], risk[:, None, :]
    mixable = (safe <= limit) & (bold > limit + TIE)
    share = np.divide(limit - safe, bold - safe, np.zeros((n, A, A)), where=mixable)
    value = gain[:, :, None] + np.where(mixable, share * (gain[:, None, :] - gain[:, :, None]), 0)
    value = np.where(safe <= limit + TIE, value, -np.inf).reshape(n, A * A)
    spent = np.where(mixable, limit, safe).reshape(n, A * A)
    first, second = np.divmod(np.where(is_best(value), spent, np.inf).argmin(axis=1), A)
    rows, p = np.arange(n), np.zeros((n, A))
    p[rows, second] = share[rows, first, second]
    p[rows, first] = 1 - share[rows, first, second]
    return p
