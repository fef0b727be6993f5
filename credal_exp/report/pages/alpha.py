"""The report on how the sets change with α."""

from collections.abc import Iterator
from itertools import cycle, product

import pandas as pd
from matplotlib.figure import Figure

from credal_exp.report.glossary import (
    Glossary,
    begun_with,
    data_of,
    ensemble_of,
    in_prose,
    scale_of,
    sentence,
    splits_of,
)
from credal_exp.report.parts import Opening, Part, Picture, PrintedTable, file_name
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=alpha`."""
    table, keys = run.table("by_alpha"), ["dataset", "noise", "predictor"]
    measures = [run.utility, "determinacy", "mean_size"]
    yield _opening(run, table, words)
    best = table.loc[table.groupby(keys, sort=False)[run.utility].idxmax()]
    cells = words.cells(best[[*keys, "alpha", *measures]], ["alpha", *measures])
    labels = cells.shape[1] - len(measures) - 1
    yield PrintedTable(
        "Each predictor at its best α, in hindsight", cells, "best_alpha", None, labels
    )

    words.explain("standard error")
    for (noise, case), measure in product(table.groupby("noise", sort=False), measures):
        title = f"{words.measure(measure)} against α{words.setting(noise)}"
        for suffix, datasets in style.pages(case.dataset):
            figure = _against_alpha(case[case.dataset.isin(datasets)], measure, words)
            name = file_name(f"{measure}_noise{100 * noise:g}{suffix}")
            yield Picture(f"{title}. A band is one standard error on each side.", name, figure)


def _opening(run: Run, table: pd.DataFrame, words: Glossary) -> Opening:
    noise, utility = table.noise[0], run.utility
    means = table[table.noise == noise].groupby(["predictor", "alpha"], sort=False)[utility].mean()
    predictor, alpha = means.idxmax()
    where = " on average" if table.dataset.nunique() > 1 else ""
    outcome = (
        f"{words.predictor(predictor)} has the best {words.in_sentence(utility)}{where}: "
        f"{in_prose(utility, means.max())} at α = {alpha:g}, against "
        f"{in_prose(utility, means[predictor].min())} at its worst α"
    )
    sentences = [
        f"This run scored the sets of {count_of(table.predictor.nunique(), 'predictor')} at "
        f"{count_of(table.alpha.nunique(), 'value')} of α, which sets how cautious they are, on "
        f"{data_of(run)} {splits_of(run)}; the ensemble is {ensemble_of(run)}.",
        sentence(begun_with(words.setting(noise), outcome)),
        "Choosing α in hindsight flatters it, so task=setvalued tunes α on the training rows.",
    ]
    return Opening(f"The sets at each α, on {data_of(run)}", sentences)


def _against_alpha(rows: pd.DataFrame, measure: str, words: Glossary) -> Figure:
    figure, grid = style.panels(rows.dataset.nunique(), 4, (2.6, 1.9))
    entries, scale = {}, scale_of(measure)
    for axes, (dataset, own) in zip(grid, rows.groupby("dataset", sort=False), strict=True):
        for (name, line), dash in zip(own.groupby("predictor", sort=False), cycle(style.DASHES)):
            values, errors = line[measure], line[f"{measure}_se"]
            look = {"color": words.colour(name), "linestyle": dash}
            entries[words.predictor(name)] = style.curve(
                axes, line.alpha, values, errors, scale, **look
            )
        style.entitle(axes, dataset)
    figure.supxlabel(
        "α (for contamination, ε)" if rows.predictor.str.contains("contam").any() else "α"
    )
    figure.supylabel(words.with_unit(measure))
    style.legend(figure, entries)
    return figure
