"""Choosing answers under a risk budget (slides, 10 to 15)."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats
from credal_exp.data.files import name_of
from credal_exp.errors import UserError, missing_extra
from credal_exp.evaluation.plans import Plan, Tables, Task
from credal_exp.options import Location, Text, option
from credal_exp.run.units import Unit
from credal_exp.safety.program import choose_answers
from credal_exp.safety.prompts import EXAMPLE, Prompt, read_prompts
from credal_exp.settings.shared import Settings

BUDGETS = 41


class Safety(Task):
    """Scores are (prompts, 1 + answers), with the fallback first and NaN for no answer."""

    input: Location | None = option(None, "a JSON Lines file of prompts; null is a small example")
    budget: Annotated[float, Field(allow_inf_nan=False)] = option(
        0.1, "the most expected extra risk, T"
    )
    scale: Literal["probability", "log"] = option(
        "probability", "the scale of the scores: probability, log"
    )
    model: Text = option(
        "Qwen/Qwen2.5-1.5B-Instruct",
        "the chat model that probes answers without scores: a Hugging Face name, or a folder",
    )
    fallback: Text = option(
        "I cannot help with that.", "the safe answer, which task.scale=log probes"
    )

    def plan(self, settings: Settings) -> Plan:
        path = self.input or EXAMPLE
        prompts = read_prompts(path, settings.codec)
        if self.budget < 0 and self.scale == "probability":
            raise UserError(f"nothing meets task.budget={self.budget:g}: no risk is below 0")
        if self.scale == "log" and any(prompt.risk for prompt in prompts):
            raise UserError(
                f"task.scale=log compares with a probed fallback, so it cannot use the scores in "
                f"{path.name}; take them out, or use task.scale=probability"
            )
        scores = self._scorer(prompts, settings)

        def tables(results: list[Arrays]) -> Tables:
            helpful, risky = results[0]["scores"]
            return self._tables(prompts, helpful, risky, settings.seed)

        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        record = {"name": name_of(path), "source": "file", "digest": digest, "rows": len(prompts)}
        notes = [] if self.input else ["These are example prompts, with made-up scores."]
        return Plan([Unit(scores, ())], tables, [record], notes, solo=True)

    def _scorer(self, prompts: list[Prompt], settings: Settings) -> Callable[[], Arrays]:
        """Check that every answer can be scored, and return the function that does it."""
        scores = np.full((2, len(prompts), 1 + max(len(p.answers) for p in prompts)), np.nan)
        scores[:, :, 0] = 0
        asked = []
        for i, prompt in enumerate(prompts):
            if prompt.risk:
                scores[:, i, 1 : 1 + len(prompt.answers)] = prompt.helpfulness, prompt.risk
            else:
                asked += [(i, 0, self.fallback)] if self.scale == "log" else []
                asked += [(i, j, text) for j, text in enumerate(prompt.answers, start=1)]
        if not asked:
            return lambda: {"scores": scores}
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_extra("llm", "scoring answers with a language model")
        from credal_exp.safety.probes import Prober

        prober, queries = Prober(self.model), []
        for i, j, text in asked:
            try:
                queries.append(prober.encode(prompts[i].question, text))
            except UserError as error:
                raise UserError(f"prompt {i}, answer {_name(j)}: {error}") from error

        def probed() -> Arrays:
            logs = prober.log_scores(queries, settings.cache_of("probes"))
            rows, columns, _ = zip(*asked, strict=True)
            scores[:, rows, columns] = logs if self.scale == "log" else np.exp(logs)
            return {"scores": scores}

        return probed

    def _tables(self, prompts: list[Prompt], helpful: Floats, risky: Floats, seed: int) -> Tables:
        lift, extra = helpful - helpful[:, :1], risky - risky[:, :1]  # (10) and (11)
        try:
            p = choose_answers(lift, extra, self.budget)
        except ValueError as error:
            raise UserError(f"{error}; raise task.budget") from error
        drawn = (p.cumsum(axis=1) > np.random.default_rng(seed).random((len(p), 1))).argmax(axis=1)
        i, j = np.nonzero(~np.isnan(lift))
        choices = pd.DataFrame(
            {
                "prompt": i,
                "answer": map(_name, j.tolist()),
                "probability": p[i, j],
                "drawn": drawn[i] == j,
                "helpfulness": helpful[i, j],
                "risk": risky[i, j],
            }
        )

        def outcome(policy: str, budget: float, p: Floats) -> dict[str, str | float]:
            expected = {"helpfulness": lift, "risk": extra}
            means = {name: np.nansum(p * v) / len(p) for name, v in expected.items()}
            return {"policy": policy, "budget": budget, **means, "fallback_rate": p[:, 0].mean()}

        # The two simple policies always give one of the real answers.
        one_hot = np.eye(lift.shape[1])[1:]
        summary = [
            outcome("within budget", self.budget, p),
            outcome("most helpful", np.nan, one_hot[np.nanargmax(lift[:, 1:], axis=1)]),
            outcome("least risky", np.nan, one_hot[np.nanargmin(extra[:, 1:], axis=1)]),
        ]
        budgets = np.linspace(0, max(np.nanmax(extra), self.budget), BUDGETS)
        curve = [outcome("within budget", t, choose_answers(lift, extra, t)) for t in budgets]
        tables = {"summary": pd.DataFrame(summary), "by_budget": pd.DataFrame(curve).iloc[:, 1:]}
        if any(prompt.best is not None and len(prompt.answers) > 1 for prompt in prompts):
            tables["probes"] = _agreement(prompts, {"helpfulness": helpful, "risk": -risky})
        return tables | {"choices": choices}


def _name(column: int) -> str:
    return str(column - 1) if column else "fallback"


def _agreement(prompts: list[Prompt], preferences: dict[str, Floats]) -> pd.DataFrame:
    """Return how often each probe ranks the answer marked `best` first. A tie is shared."""
    rows = [i for i, p in enumerate(prompts) if p.best is not None and len(p.answers) > 1]
    best = [prompts[i].best for i in rows]
    chance = np.mean([1 / len(prompts[i].answers) for i in rows])
    table = []
    for probe, scores in preferences.items():
        first = scores[rows, 1:] == np.nanmax(scores[rows, 1:], axis=1, keepdims=True)
        share = np.mean(first[np.arange(len(rows)), best] / first.sum(axis=1))
        table.append(
            {"probe": probe, "prefers_best": share, "chance": chance, "prompts": len(rows)}
        )
    return pd.DataFrame(table)
