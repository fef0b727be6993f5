"""Choosing answers under a risk budget (slides, 10 to 15)."""

import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from credal_exp.cache import Arrays
from credal_exp.credal.arrays import Floats, Ints
from credal_exp.credal.ties import TIE
from credal_exp.errors import UserError, missing_extra
from credal_exp.options.base import Location, Text, option
from credal_exp.options.shared import Settings
from credal_exp.readers.files import name_of
from credal_exp.run.units import Unit
from credal_exp.safety.program import choose_answers
from credal_exp.safety.prompts import EXAMPLE, Prompt, read_prompts
from credal_exp.tasks.plans import Plan, Tables, Task

BUDGETS = 41


class Safety(Task):
    """Scores are in one line: each prompt's fallback, and then its answers."""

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
        starts = _starts(prompts)
        scores, asked = np.zeros((2, starts[-1])), []
        for i, prompt in enumerate(prompts):
            if prompt.risk:
                scores[:, starts[i] + 1 : starts[i + 1]] = prompt.helpfulness, prompt.risk
            else:
                if self.scale == "log":
                    asked.append((i, 0, self.fallback))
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
            places = [starts[i] + j for i, j, _ in asked]
            scores[:, places] = logs if self.scale == "log" else np.exp(logs)
            return {"scores": scores}

        return probed

    def _tables(self, prompts: list[Prompt], helpful: Floats, risky: Floats, seed: int) -> Tables:
        starts = _starts(prompts)
        i = np.arange(len(prompts)).repeat(np.diff(starts))
        j = np.arange(len(i)) - starts[i]
        lift, extra = helpful - helpful[starts[i]], risky - risky[starts[i]]  # (10) and (11)
        if (beyond := np.minimum.reduceat(extra, starts[:-1]) > self.budget + TIE).any():
            raise UserError(
                f"prompt {beyond.argmax()}: nothing meets the budget {self.budget:g}; "
                "raise task.budget"
            )
        # Prompts with as many answers go together, so that none is padded to a longer one's size.
        sizes = np.diff(starts)
        alike = [starts[:-1][sizes == size, None] + np.arange(size) for size in np.unique(sizes)]

        def within(budget: float) -> Floats:
            p = np.empty(len(i))
            for places in alike:
                p[places] = choose_answers(lift[places], extra[places], budget)
            return p

        def always(preference: Floats) -> Floats:
            """The two simple policies always give one of the real answers."""
            chosen = pd.Series(preference)[j > 0].groupby(i[j > 0]).idxmax()
            return np.isin(np.arange(len(i)), chosen).astype(np.float64)

        def outcome(policy: str, budget: float, p: Floats) -> dict[str, str | float]:
            expected = {"helpfulness": lift, "risk": extra, "fallback_rate": j == 0}
            means = {name: (p * values).sum() / len(prompts) for name, values in expected.items()}
            return {"policy": policy, "budget": budget, **means}

        p, draws = within(self.budget), np.random.default_rng(seed).random(len(prompts))
        drawn = (pd.Series(p).groupby(i).cumsum() > draws[i]).groupby(i).idxmax()
        choices = pd.DataFrame(
            {
                "prompt": i,
                "answer": map(_name, j.tolist()),
                "probability": p,
                "drawn": np.isin(np.arange(len(i)), drawn),
                "helpfulness": helpful,
                "risk": risky,
            }
        )
        summary = [
            outcome("within budget", self.budget, p),
            outcome("most helpful", np.nan, always(lift)),
            outcome("least risky", np.nan, always(-extra)),
        ]
        budgets = np.linspace(0, max(extra.max(), self.budget), BUDGETS)
        curve = [outcome("within budget", t, within(t)) for t in budgets]
        tables = {"summary": pd.DataFrame(summary), "by_budget": pd.DataFrame(curve).iloc[:, 1:]}
        if any(prompt.best is not None and len(prompt.answers) > 1 for prompt in prompts):
            tables["probes"] = _agreement(prompts, {"helpfulness": helpful, "risk": -risky})
        return tables | {"choices": choices}


def _starts(prompts: list[Prompt]) -> Ints:
    """Return where each prompt's scores start, and last where they all end."""
    return np.cumsum([0, *(1 + len(prompt.answers) for prompt in prompts)])


def _name(column: int) -> str:
    return str(column - 1) if column else "fallback"


def _agreement(prompts: list[Prompt], preferences: dict[str, Floats]) -> pd.DataFrame:
    """Return how often each probe ranks the answer marked `best` first. A tie is shared."""
    rows = [i for i, p in enumerate(prompts) if p.best is not None and len(p.answers) > 1]
    starts = _starts(prompts)
    chance = np.mean([1 / len(prompts[i].answers) for i in rows])
    table = []
    for probe, scores in preferences.items():
        answers = (scores[starts[i] + 1 : starts[i + 1]] for i in rows)
        firsts = ((own == own.max(), prompts[i].best) for i, own in zip(rows, answers, strict=True))
        share = np.mean([first[best] / first.sum() for first, best in firsts])
        table.append(
            {"probe": probe, "prefers_best": share, "chance": chance, "prompts": len(rows)}
        )
    return pd.DataFrame(table)
