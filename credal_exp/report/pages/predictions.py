"""The reports on a user's own model: how good it is, for which classes, and which rows to check."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from credal_exp.models.familiarity import UNFAMILIAR
from credal_exp.report.glossary import Glossary, data_name, data_of, in_prose, spelled
from credal_exp.report.pages import model
from credal_exp.report.pages.classes import SHOWN_ROWS, least_covered
from credal_exp.report.parts import Heading, Opening, Part, Picture, PrintedTable
from credal_exp.report.rendering import style
from credal_exp.run.stored import Run
from credal_exp.wording import count_of

MEASURES = ["coverage", "mean_size", "u65"]
# The rows that a run can score, by the prefix of their columns in its summary.
SCORED = {
    "held_out": "Held-out rows",
    "new": "New rows that have a label",
    "labelled": "Labelled rows, cross-validated",
}
OWN_COLUMNS = {"prediction": "Best class", "set": "Set"}
REASONS = (
    "A reason is a cell, and in brackets the probability that the best class would lose if the "
    "cell had a typical value. Reasons say what the model uses, not what causes a class."
)
BEYOND_SETS = ["auc", "mean_cost", "no_learning_cost"]
LESS_FAMILIAR = f"less familiar than {UNFAMILIAR:.0%} of the training rows"


def model_parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=train`."""
    summary, (data,) = run.table("summary").iloc[0], run.record["datasets"]
    what = f"This run trained {_model(run, words)}, and saved it."
    use = "To predict with it, pass this folder to task=predict as task.from."
    yield Opening(f"A model of {data_name(data)}", [what, *_how_good(run, summary), use])
    yield from _scores(run, summary, words)


def parts(run: Run, words: Glossary) -> Iterator[Part]:
    """Yield the report of `task=predict` or `task=decide`."""
    summary, kept = run.table("summary").iloc[0], run.kept_columns()
    measures = ["robust_sm", "unfamiliar"] if "unfamiliar_rows" in summary else ["robust_sm"]
    own_columns = OWN_COLUMNS | (
        {"reasons": "Reasons"} if run.config["task"].get("explain") else {}
    )
    columns = ["row", *kept, *own_columns, "set_size", *measures]
    rows = run.table("predictions", columns)
    what = f"This run predicted {count_of(len(rows), 'row')} with {_model(run, words)}."
    sentences = [what, *_how_good(run, summary), _to_look_at(rows, summary)]
    yield Opening(f"Predictions from {data_of(run)}", sentences)
    yield from _scores(run, summary, words)
    if run.has("importance.csv"):
        yield from model.importance_parts(run.table("importance"), words)

    yield Heading("Rows to look at")
    counting = " Rows count from 0, below the header." if run.task == "predict" else ""
    yield f"These lists have up to {SHOWN_ROWS} rows, and predictions.csv has all.{counting}"
    if "reasons" in own_columns:
        yield REASONS
    title, unsure = "least sure rows", rows
    if run.has("label_next.csv") and len(listed := run.table("label_next", columns)):
        title, unsure = "least sure rows without a label: label these next", listed
    lists = {title: unsure.sort_values("robust_sm", kind="stable")}
    if "unfamiliar" in rows:
        far = rows[rows.unfamiliar > UNFAMILIAR]
        lists["least familiar rows: check these"] = far.nlargest(SHOWN_ROWS, "unfamiliar")
    for title, own in lists.items():
        if len(own := own[:SHOWN_ROWS]):
            names = own[["row", *kept, *own_columns]].astype("str").reset_index(drop=True)
            names = names.set_axis(["Row", *kept, *own_columns.values()], axis=1).fillna("")
            words.score("robust_sm")
            cells = pd.concat([names, words.cells(own[measures], measures)], axis=1)
            yield PrintedTable(f"The {title}", cells, label_columns=names.shape[1])
    figure = _histograms(rows, run.config["task"]["threshold"], words)
    yield Picture("How large the sets are, and how sure the rows", "predictions", figure)


def _model(run: Run, words: Glossary) -> str:
    (data,) = run.record["datasets"]
    if run.task == "decide":
        words.explain("member", "representative", "credal set")
        return f"a decision rule on the members in {data_name(data)}"
    name = words.predictor(run.record.get("model") or run.config["task"]["model"])
    if data["source"] == "saved model":
        return f"the saved model {data_name(data)} ({name})"
    return f"the model {name}, learned from {count_of(data['rows'], 'row')} of {data_name(data)}"


def _scored(summary: pd.Series) -> pd.DataFrame:
    """Return the number and the measures of each kind of rows that the run has scored."""
    if "labelled_rows" in summary:
        summary = summary.rename({name: f"labelled_{name}" for name in ("coverage", "u65")})
    columns = ["rows", *MEASURES, *BEYOND_SETS]
    rows = {
        kind: {name: summary.get(f"{kind}_{name}") for name in columns}
        for kind in SCORED
        if summary.get(f"{kind}_rows")
    }
    return pd.DataFrame.from_dict(rows, "index", float, columns)


def _how_good(run: Run, summary: pd.Series) -> Iterator[str]:
    """Yield a sentence on the new rows that have labels, or else on held-out ones."""
    if (scored := _scored(summary)).empty:
        return
    kind = scored.index[-1]
    rows, coverage, size, u65 = scored.loc[kind, ["rows", *MEASURES]]
    sentence = (
        f"On {SCORED[kind].lower()} ({rows:,.0f}), its sets hold the true class in "
        f"{in_prose('coverage', coverage)} of them"
        + (f", have {size:.2f} classes on average," if pd.notna(size) else "")
        + f" and score a u65 of {in_prose('u65', u65)}"
    )
    if run.has("by_class.csv"):
        by_class = run.table("by_class")
        sentence += f"; they {least_covered(by_class[by_class['of'] == kind])}"
    yield f"{sentence}."
    yield from model.ranking_and_cost(summary, f"{kind}_")


def _to_look_at(rows: pd.DataFrame, summary: pd.Series) -> str:
    sentence = f"Of the predicted rows, {(rows.set_size > 1).sum():,} got a set of several classes"
    if pd.notna(summary.get("unfamiliar_rows")):
        sentence += f", and {summary.unfamiliar_rows:,.0f} came out {LESS_FAMILIAR}"
        sentence += f" (chance alone puts about {1 - UNFAMILIAR:.0%} of the rows there)"
    return f"{sentence}."


def _scores(run: Run, summary: pd.Series, words: Glossary) -> Iterator[Part]:
    table = _scored(summary).rename(index=SCORED)
    if "determinacy" in summary:
        table.loc["All predicted rows", ["rows", "mean_size"]] = summary.rows, summary.mean_size
        table.loc["All predicted rows", "determinacy"] = summary.determinacy
    table = table.dropna(axis=1, how="all")
    table["rows"] = table.rows.map("{:,.0f}".format)
    cells = words.cells(table.reset_index(names="scored on"), table.columns[1:])
    found = []
    if pd.notna(summary.get("alpha")):
        found.append(f"Its {words.measure('alpha')} is {spelled('alpha', summary.alpha)}.")
    if pd.notna(summary.get("noise_rate")):
        found.append(f"It denoises, and takes {summary.noise_rate:.1%} of its labels to be wrong.")
    yield PrintedTable(" ".join(["How good the model is.", *found]), cells)
    if run.has("by_class.csv"):
        for kind, own in run.table("by_class").groupby("of", sort=False):
            cells = words.cells(own[["class", "rows", *MEASURES]], MEASURES)
            yield PrintedTable(f"{SCORED[kind]}, by their true class", cells, "by_class")
    if run.has("reliability.csv"):
        yield from model.parts(run.table("reliability"), run.table("by_coverage"), words)


def _histograms(rows: pd.DataFrame, threshold: float | None, words: Glossary) -> Figure:
    figure, (left, right) = style.panels(2, 2, (3.2, 1.9))
    counts = rows.set_size.value_counts()
    left.bar(counts.index, counts, color=style.BLUE)
    left.set(xlabel="Classes in the set", ylabel="Rows", xlim=(0.4, max(*counts.index, 2) + 0.6))
    right.hist(rows.robust_sm, bins=20, range=(0, 1), color=style.BLUE)
    right.set(xlabel=f"{words.score('robust_sm')} (higher is surer)", ylabel="Rows")
    for axis in left.xaxis, left.yaxis, right.yaxis:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if threshold is not None:
        line = right.axvline(threshold, color=style.RED, linestyle="--")
        style.legend(figure, {f"Rows up to {threshold:g} are rejected": line})
    return figure
