"""The report on one row's members: Figs. 1 and 2."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.credal.ties import first_best
from credal_exp.report.glossary import Glossary
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable
from credal_exp.report.setting import ensemble_of
from credal_exp.report.style import GREY, entitle, legend, pages, panels
from credal_exp.report.triangle import draw_simplex, hulls_at, region
from credal_exp.run.stored import Run
from credal_exp.wording import count_of


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=simplex`."""
    table = run.table("members")
    labels = [name.removeprefix("p_") for name in table.columns[-3:]]
    points, where = table.iloc[:, -3:].to_numpy(float), f"row {table.row[0]} of {table.dataset[0]}"
    best, agreeing = int(first_best(points[0])), int(table.agrees.sum()) - 1
    sentences = [
        f"This run trained {ensemble_of(run)} without {where}, and asked each of its "
        f"{count_of(len(points) - 1, 'member')} for that row's class probabilities.",
        f"Their representative favours the class “{labels[best]}”, with {points[0, best]:.2%}, and "
        f"so do the {count_of(agreeing, 'member')} nearest to it.",
    ]
    yield Opening(f"The members for {where}", sentences)
    words.explain("member", "representative")
    cells = pd.DataFrame(
        {"Class": labels, "Probability (%)": [f"{100 * p:.2f}" for p in points[0]]}
    )
    yield PrintedTable("The representative", cells)

    yield (
        "Each point of a triangle is a distribution, and a corner is certainty of one class. A "
        "credal set that crosses a class boundary predicts the classes on both sides."
    )
    words.explain("credal set")
    words.measure("alpha")
    hulls = hulls_at(run.config["task"]["alphas"], len(points) - 1)
    for suffix, names in pages(hulls, 9):
        figure, grid = panels(len(names), 3, (2.4, 2.1))
        for place, (axes, name) in enumerate(zip(grid, names, strict=True)):
            draw_simplex(axes, points, labels, {name: hulls[name]}, first_look=place)
            entitle(axes, name)
        _shared_legend(figure)
        yield Picture(f"Fig. 1. Nested credal sets for {where}", f"fig1{suffix}", figure)

    figure, (left, right) = panels(2, 2, (2.9, 2.5))
    draw_simplex(left, points, labels, {})
    draw_simplex(right, points, labels, {f"The {agreeing} nearest members": agreeing})
    for axes, title in (left, "Decision regions"), (right, "The widest set with one class"):
        label = "Where the class of p* is best"
        axes.fill(*region(best).T, color=GREY, alpha=0.2, linewidth=0, label=label)
        entitle(axes, title)
    _shared_legend(figure)
    title = f"Fig. 2. The members that the robust certainty score counts, for {where}"
    yield Picture(title, "fig2", figure)


def _shared_legend(figure: Figure) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    legend(figure, {label: handle for pair in pairs for handle, label in pair})
