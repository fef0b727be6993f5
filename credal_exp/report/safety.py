"""Helpfulness, risk and the fallback rate against the budget."""

from collections.abc import Iterator

from credal_exp.report.parts import Part, Picture, PrintedTable, printed
from credal_exp.report.style import BLUE, GREEN, GREY, RED, curve, legend, panels
from credal_exp.run.stored import Run

MEASURES = {
    "helpfulness": "expected helpfulness lift",
    "risk": "expected extra risk",
    "fallback_rate": "fallback rate",
}


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=safety`."""
    summary, by_budget = run.table("summary"), run.table("by_budget")
    yield PrintedTable("Means over the prompts", printed(summary), "summary")
    yield "The budget bounds the estimated risk, on average. It is no guarantee of real safety."
    if (run.folder / "probes.csv").exists():
        title = "How often each score prefers the answer marked best"
        yield PrintedTable(title, printed(run.table("probes")), "summary")

    figure, grid = panels(len(MEASURES), 3, (3.2, 2.4))
    policies, entries = summary.set_index("policy"), {}
    for axes, (measure, label) in zip(grid, MEASURES.items(), strict=True):
        entries["within budget"] = curve(axes, by_budget.budget, by_budget[measure], color=BLUE)
        for policy, shade, dash in (("most helpful", RED, "--"), ("least risky", GREEN, "-.")):
            entries[policy] = axes.axhline(policies[measure][policy], color=shade, linestyle=dash)
        entries["this run's T"] = axes.axvline(summary.budget[0], color=GREY, linestyle=":")
        axes.set(xlabel="risk budget T", ylabel=label)
    legend(figure, entries)
    yield Picture("What the budget buys", "by_budget", figure)
