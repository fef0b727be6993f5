"""How well each score detects unfamiliar rows."""

from collections.abc import Iterator
from itertools import cycle

from credal_exp.report.parts import Part, Picture, PrintedTable, printed
from credal_exp.report.style import DASHES, GREY, PALETTE, curve, legend, pages, panels
from credal_exp.run.stored import Run


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=ood`."""
    summary, roc, keys = run.table("summary"), run.table("roc"), ["dataset", "ensemble"]
    auroc = summary.pivot_table("auroc", keys, "score", sort=False).rename_axis(columns=None)
    best = auroc.eq(auroc.max(axis=1), axis=0).reset_index(drop=True)
    cells = printed(auroc.reset_index(), "{:.3f}".format)
    title = "AUROC" + "; entropy_gap is the credal score" * ("entropy_gap" in auroc)
    yield PrintedTable(title, cells, "summary", best, 2)
    if "relative_likelihood" in summary.ensemble.array:
        members = run.table("likelihood")
        short = ", ".join(map(str, members.member[members.fell_short])) or "none"
        title = f"Relative likelihoods. Members that never reached theirs: {short}"
        yield PrintedTable(title, printed(members), "summary")

    for suffix, datasets in pages(roc.dataset):
        cases = roc[roc.dataset.isin(datasets)].groupby(keys, sort=False)
        figure, grid = panels(cases.ngroups, 4, (2.7, 2.5) if cases.ngroups > 2 else (3.8, 3.3))
        entries = {}
        for axes, (names, case) in zip(grid, cases, strict=True):
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6)
            for (score, rows), shade, dash in zip(
                case.groupby("score", sort=False), cycle(PALETTE), cycle(DASHES), strict=False
            ):
                look = {"color": shade, "linestyle": dash}
                entries[score] = curve(axes, rows.false_alarms, rows.detection_rate, **look)
            axes.set(
                title=", ".join(names),
                xlabel="familiar rows flagged",
                ylabel="unfamiliar rows flagged",
            )
        legend(figure, entries, columns=5 if cases.ngroups > 2 else 3)
        yield Picture("ROC curves", f"roc{suffix}", figure)
