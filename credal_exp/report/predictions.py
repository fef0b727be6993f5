"""What the predictions look like, and which rows to label next."""

from collections.abc import Iterator

from matplotlib.ticker import MaxNLocator

from credal_exp.ensembles.familiarity import UNFAMILIAR
from credal_exp.report.parts import Part, Picture, PrintedTable, per_cent, printed
from credal_exp.report.style import BLUE, RED, panels
from credal_exp.run.stored import Run

SHOWN_ROWS = 20
OWN = ["prediction", "set", "set_size", "robust_sm"]


def model_parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=train`."""
    yield from _scores(run)
    yield "To predict with this model, pass its folder: task=predict task.from=FOLDER"


def parts(run: Run) -> Iterator[Part]:
    """Yield the report of `task=predict` or `task=decide`."""
    task, kept = run.config["task"], run.kept_columns()
    has_distances = "unfamiliar_rows" in run.table("summary")
    shown = ["row", *kept, *OWN, *["unfamiliar"] * has_distances]
    rows = run.table("predictions", shown)
    yield from _scores(run)
    is_listed = (run.folder / "label_next.csv").exists()
    unsure = (
        run.table("label_next", shown) if is_listed else rows.nsmallest(SHOWN_ROWS, "robust_sm")
    )
    lists = {"The least sure rows without a label: label these next": unsure}
    if has_distances:
        far = rows[rows.unfamiliar > UNFAMILIAR].nlargest(SHOWN_ROWS, "unfamiliar")
        lists["The rows that are least like the training rows: check these"] = far
    for title, own in lists.items():
        if len(own):
            yield PrintedTable(title, printed(own), label_columns=3 + len(kept))

    figure, (left, right) = panels(2, 2, (3.8, 2.4))
    counts = rows.set_size.value_counts()
    left.bar(counts.index, counts, color=BLUE)
    left.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    left.set(xlabel="classes in the set", ylabel="rows", xlim=(0.4, max(*counts.index, 2) + 0.6))
    right.hist(rows.robust_sm, bins=20, range=(0, 1), color=BLUE)
    right.set(xlabel="robust margin (higher is surer)", ylabel="rows")
    if task["threshold"] is not None:
        right.axvline(task["threshold"], color=RED, linestyle="--", label="rejected up to here")
        right.legend()
    yield Picture("How large the sets are, and how sure the rows", "predictions", figure)


def _scores(run: Run) -> Iterator[Part]:
    summary = run.table("summary").dropna(axis=1)
    summary = summary.loc[:, ~summary.columns.str.match("held_out_|new_")]  # the notes have those
    yield PrintedTable("Summary", printed(summary), label_columns=0)
    if "u65" in summary:
        yield "u65 and coverage are cross-validated: no row's own label had a part in its set."
    if (run.folder / "by_class.csv").exists():
        for kind, own in run.table("by_class").groupby("of", sort=False):
            cells = printed(own[["coverage", "u65"]], per_cent).join(
                printed(own[["mean_size"]], "{:.2f}".format)
            )
            title = f"Each class among the {kind.replace('_', '-')} rows: coverage and u65 in %"
            yield PrintedTable(title, printed(own[["class", "rows"]]).join(cells))
