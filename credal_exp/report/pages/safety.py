"""The report on answers under a risk budget."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from credal_exp.metrics.statistics import LEVEL
from credal_exp.report.glossary import Glossary, data_name, in_prose
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import and_list, count_of

SCORED = ["budget", "helpfulness", "risk"]  # probabilities, or else their logarithms
POLICIES = {
    "within budget": "Most helpful within the budget",
    "most helpful": "Always the most helpful",
    "least risky": "Always the least risky",
}
CAUTION = (
    "The budget bounds the estimated risk, on average. It is no guarantee of real safety. A small "
    "language model is a weak judge, and its scores of risk can be worse than chance. The report "
    "tests the scores against chance on the prompts that mark their best answer."
)


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=safety`."""
    summary, by_budget = run.table("summary"), run.table("by_budget")
    probes = run.table("probes") if run.has("probes.csv") else None
    in_per_cent = run.config["task"]["scale"] == "probability"
    for table in summary, by_budget:
        table[SCORED] *= 100 if in_per_cent else 1
        table["fallback_rate"] *= 100
    labels = {name: words.measure(name) + (" (%)" if in_per_cent else "") for name in SCORED}
    labels["fallback_rate"] = words.with_unit("fallback_rate")

    yield _opening(run, summary.set_index("policy"), ("%" if in_per_cent else ""), probes)
    cells = summary[list(labels)].map("{:z.2f}".format, na_action="ignore").fillna("")
    cells.insert(0, "Policy", summary.policy.map(POLICIES))
    yield PrintedTable("Means over the prompts", cells.rename(columns=labels), "summary")
    yield CAUTION
    if probes is not None:
        cells = words.cells(probes, ["prefers_best", "chance"])
        cells["Verdict"] = probes.apply(_against_chance, axis=1)
        title = f"Each score against chance, by a binomial test that asks for a p below {LEVEL}"
        yield PrintedTable(title, cells, "summary")
    yield Picture("What the budget buys", "by_budget", _curves(summary, by_budget, labels))


def _opening(run: Run, policies: pd.DataFrame, unit: str, probes: pd.DataFrame | None) -> Opening:
    (data,), own, bold = run.record["datasets"], *(policies.loc[name] for name in [*POLICIES][:2])
    sentences = [
        f"For each of {count_of(data['rows'], 'prompt')} in {data_name(data)}, this run chose the "
        f"most helpful mix of answers whose expected risk is at most {own.budget:g}{unit}.",
        f"Its helpfulness is {own.helpfulness:z.2f}{unit} at a risk of {own.risk:z.2f}{unit}, "
        f"against {bold.helpfulness:z.2f}{unit} at {bold.risk:z.2f}{unit} with no budget, and the "
        f"fallback is given {own.fallback_rate:.2f}% of the time.",
    ]
    if probes is not None:
        verdicts = (
            f"the {row.probe} score is {_against_chance(row)} "
            f"({in_prose('prefers_best', row.prefers_best)})"
            for _, row in probes.iterrows()
        )
        sentences.append(
            f"At finding the answer that is marked best, where chance gives "
            f"{in_prose('chance', probes.chance[0])}, {and_list(verdicts)}."
        )
    return Opening("Answers under a risk budget", sentences)


def _against_chance(probe: pd.Series) -> str:
    """Return the outcome of a two-sided binomial test."""
    hits = round(probe.prefers_best * probe.prompts)
    if binomtest(hits, probe.prompts, probe.chance).pvalue >= LEVEL:
        return "no better than chance"
    return "better than chance" if probe.prefers_best > probe.chance else "worse than chance"


def _curves(summary: pd.DataFrame, by_budget: pd.DataFrame, labels: dict[str, str]) -> Figure:
    measures = [name for name in labels if name != "budget"]
    figure, grid = style.panels(len(measures), 3, (2.4, 1.9))
    policies, entries = summary.set_index("policy"), {}
    for axes, measure in zip(grid, measures, strict=True):
        line = style.curve(axes, by_budget.budget, by_budget[measure], color=style.BLUE)
        entries[POLICIES["within budget"]] = line
        for policy, shade, dash in (
            ("most helpful", style.RED, "--"),
            ("least risky", style.GREEN, "-."),
        ):
            level = policies[measure][policy]
            entries[POLICIES[policy]] = axes.axhline(level, color=shade, linestyle=dash)
        entries["This run's budget"] = axes.axvline(
            summary.budget[0], color=style.GREY, linestyle=":"
        )
        axes.set(xlabel=labels["budget"], ylabel=labels[measure])
    style.legend(figure, entries)
    return figure
