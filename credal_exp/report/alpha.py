"""u65, determinacy and set size against α."""

from collections.abc import Iterator
from itertools import cycle, product

from credal_exp.report.parts import Part, Picture, PrintedTable, file_name, noise_title, printed
from credal_exp.report.style import DASHES, colour, curve, legend, pages, panels
from credal_exp.run.stored import Run

MEASURES = {"determinacy": "share of single classes", "mean_size": "mean set size"}


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=alpha`."""
    table, keys = run.table("by_alpha"), ["dataset", "noise", "predictor"]
    measures = {run.utility: run.utility, **MEASURES}
    best = table.loc[
        table.groupby(keys, sort=False)[run.utility].idxmax(), [*keys, "alpha", *measures]
    ]
    title = "The best α in hindsight, which flatters: task=setvalued tunes it on training rows"
    yield PrintedTable(title, printed(best), label_columns=3)
    level = "α (for contamination, ε)" if table.predictor.str.contains("contam").any() else "α"
    for (noise, case), (measure, label) in product(
        table.groupby("noise", sort=False), measures.items()
    ):
        for suffix, datasets in pages(case.dataset):
            figure, grid = panels(len(datasets), 4, (2.7, 2.2))
            entries = {}
            for axes, name in zip(grid, datasets, strict=True):
                predictors = case[case.dataset == name].groupby("predictor", sort=False)
                for (predictor, rows), dash in zip(predictors, cycle(DASHES)):
                    look = {"color": colour(predictor), "linestyle": dash}
                    errors = rows[f"{measure}_se"]
                    entries[predictor] = curve(axes, rows.alpha, rows[measure], errors, **look)
                axes.set(title=name, xlabel=level, ylabel=label)
            legend(figure, entries)
            title = (
                f"{label.capitalize()} against α, with {noise_title(noise)} and one standard error"
            )
            yield Picture(title, file_name(f"{measure}_noise{100 * noise:g}{suffix}"), figure)
