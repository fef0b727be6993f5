"""The report on how well each score detects unfamiliar rows."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.glossary import Glossary, data_of, ensemble_of, in_prose, spelled
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable, best_in_rows
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

KEYS = ["dataset", "ensemble"]


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=ood`."""
    summary, roc = run.table("summary"), run.table("roc")
    yield _opening(run, summary, words)
    auroc = summary.pivot_table("auroc", KEYS, "score", sort=False)
    values = auroc.map(lambda value: spelled("auroc", value)).rename(columns=words.score)
    cells = [words.cells(auroc.index.to_frame()), values.reset_index(drop=True)]
    title = f"{words.with_unit('auroc')} of each score. The best of each row is bold."
    yield PrintedTable(title, pd.concat(cells, axis=1), "summary", best_in_rows(auroc), len(KEYS))

    for suffix, datasets in style.pages(roc.dataset):
        title = "Unfamiliar against familiar rows that are flagged. The diagonal is chance."
        yield Picture(title, f"roc{suffix}", _curves(roc[roc.dataset.isin(datasets)], words))

    if "relative_likelihood" in summary.ensemble.array:
        members = run.table("likelihood")
        cells = words.cells(members.drop(columns="fell_short"), ["wanted", "reached"])
        yield PrintedTable("Each member's relative likelihood", cells, "likelihood")


def _opening(run: Run, summary: pd.DataFrame, words: Glossary) -> Opening:
    rows = summary[summary.ensemble == summary.ensemble[0]]
    means = (
        rows.groupby("score", sort=False).auroc.mean().sort_values(ascending=False, kind="stable")
    )
    if "classes" in run.record["datasets"][0]:
        what = f"on {data_of(run)}: each class in turn is kept from {ensemble_of(run)}"
        what += ", and its rows should then seem unfamiliar"
    else:
        familiar, *_, other = (data["name"] for data in run.record["datasets"])
        what = f"on images: {ensemble_of(run)} learns from {familiar}"
        what += f", and those of {other} should then seem unfamiliar"
    where = " on average" if len(rows) > len(means) else ""
    best, *others = (f"{words.score(s)} ({in_prose('auroc', v)})" for s, v in means.items())
    sentences = [
        f"This run compared {count_of(len(means), 'score')} {what}.",
        f"{best} has the best {words.measure('auroc')}{where}"
        + (f", and {others[0]} is next" if others else "")
        + "; chance gives 50%.",
    ]
    if "relative_likelihood" in summary.ensemble.array:
        members = run.table("likelihood")
        short = ", ".join(map(str, members.member[members.fell_short])) or "none"
        sentences.append(
            "In the relative-likelihood ensemble, each member trains up to a likelihood of its "
            f"own. Members that never reached theirs: {short}."
        )
    return Opening(f"Detecting unfamiliar rows in {data_of(run)}", sentences)


def _curves(roc: pd.DataFrame, words: Glossary) -> Figure:
    cases = roc.groupby(KEYS, sort=False)
    figure, grid = style.panels(cases.ngroups, 4, (2, 1.8) if cases.ngroups > 2 else (3.2, 2.9))
    entries = {}
    for axes, ((dataset, ensemble), case) in zip(grid, cases, strict=True):
        axes.axline((0, 0), slope=1, color=style.GREY, linewidth=0.6)
        for (score, rows), dash in zip(case.groupby("score", sort=False), cycle(style.DASHES)):
            look: Any = {"color": words.colour(score), "linestyle": dash}
            line = style.curve(axes, 100 * rows.false_alarms, 100 * rows.detection_rate, **look)
            entries[words.score(score)] = line
        titles = [dataset, words.ensemble(ensemble)] if roc.ensemble.nunique() > 1 else [dataset]
        style.entitle(axes, *titles)
    figure.supxlabel(words.with_unit("false_alarms"))
    figure.supylabel(words.with_unit("detection_rate"))
    style.legend(figure, entries)
    return figure
